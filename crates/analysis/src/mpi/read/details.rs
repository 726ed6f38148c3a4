//! A short way through the three records that nearly all messages consist of. The general decoder
//! takes longer over them than the replay takes over their message.

use skewline_format::record::Record;

use crate::events::mpi_record;

const SEND: u8 = 72;
const RECEIVE: u8 = 73;
const REQUEST: u8 = 75;

#[inline(always)]
fn number(fields: &mut &[u8]) -> Option<u64> {
    let first = *fields.split_off_first()?;
    let (mut value, mut last, mut shift) = (u64::from(first & 0x7f), first, 7);
    while last >= 0x80 {
        last = *fields.split_off_first()?;
        value |= u64::from(last & 0x7f).checked_shl(shift)?;
        shift += 7;
    }
    Some(value)
}

#[inline(always)]
fn narrow(fields: &mut &[u8]) -> Option<u32> {
    number(fields)?.try_into().ok()
}

#[inline(always)]
fn signed(fields: &mut &[u8]) -> Option<i64> {
    number(fields).map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
}

/// Adds the record that starts `words`, and returns the words after it. `None` leaves anything
/// else, or anything unusual about it, to the general decoder.
#[inline(always)]
pub(super) fn take<'a>(words: &'a [u8], details: &mut Vec<Record<'static>>) -> Option<&'a [u8]> {
    let (kind, mut fields, after) = mpi_record(words)?;
    let at = &mut fields;
    match kind {
        SEND => {
            let (communicator, peer, tag) = (narrow(at)?, narrow(at)?, narrow(at)?);
            let (bytes, request, flags) = (number(at)?, number(at)?, narrow(at)?);
            details.push(Record::Send { communicator, peer, tag, bytes, request, flags });
        }
        RECEIVE => {
            let (communicator, peer, tag) = (narrow(at)?, signed(at)?, signed(at)?);
            let (request, flags) = (number(at)?, narrow(at)?);
            details.push(Record::Receive { communicator, peer, tag, request, flags });
        }
        REQUEST => details.push(Record::Request { request: number(at)?, action: narrow(at)? }),
        _ => return None,
    }
    Some(after)
}

#[cfg(test)]
mod tests {
    use skewline_format::stream::encode;

    use super::*;

    #[test]
    fn it_reads_what_the_format_writes() {
        for (small, request, any) in
            [(0, 0, -1), (300, 1 << 47, 70_000), (u32::MAX, u64::MAX, i64::MIN)]
        {
            for record in [
                Record::Send {
                    communicator: 1,
                    peer: small,
                    tag: 3,
                    bytes: 4 << 30,
                    request,
                    flags: 5,
                },
                Record::Receive { communicator: small, peer: any, tag: 2, request, flags: 3 },
                Record::Request { request, action: small },
            ] {
                let (mut words, mut details) = ([0; 64], Vec::new());
                let length = encode(&record, 0, &mut words).unwrap();
                assert_eq!(take(&words[..length - 4], &mut details), None);
                assert_eq!(take(&words, &mut details), Some(&words[length..]));
                assert_eq!(details, [record]);
                encode(&record, 1, &mut words).unwrap();
                assert_eq!(take(&words, &mut details), None, "its step would be lost");
            }
        }
    }
}
