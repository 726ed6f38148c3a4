//! Asking the kernel what is mapped at an address. Unlike the loader's own lists, `/proc` can be
//! read in a signal handler, and knows a library from the moment it is mapped.

use core::ffi::CStr;
use core::ops::Range;

use skewline_sys::file::File;
use skewline_sys::text::{Path, parse};

pub(super) struct Mapping {
    pub(super) range: Range<usize>,
    pub(super) offset: u64,
    /// Where the start of the same file is mapped.
    pub(super) file_start: Option<usize>,
    pub(super) path: Path,
}

struct Line<'a> {
    range: Range<usize>,
    is_executable: bool,
    offset: u64,
    inode: u64,
    path: &'a [u8],
}

impl<'a> Line<'a> {
    /// `start-end permissions offset device inode path`
    fn parse(line: &'a [u8]) -> Option<Line<'a>> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut bounds = fields.next()?.split(|&byte| byte == b'-').map(|bound| parse(bound, 16));
        let range = bounds.next()?? as usize..bounds.next()?? as usize;
        let is_executable = fields.next()?.contains(&b'x');
        let (offset, inode) = (parse(fields.next()?, 16)?, parse(fields.nth(1)?, 10)?);
        let path = fields.next().unwrap_or_default().trim_ascii_start();
        Some(Line {
            range,
            is_executable,
            offset,
            inode,
            path: path.strip_suffix(b" (deleted)").unwrap_or(path),
        })
    }
}

/// The process's own file is empty once its first thread has ended.
const PATH: &CStr = c"/proc/thread-self/maps";

pub(super) fn is_readable() -> bool {
    File::read_start(PATH, &mut [0]).is_ok()
}

/// The first answer that `ask` gives for a line.
fn first_answer<T>(mut ask: impl FnMut(Line) -> Option<T>) -> Option<T> {
    let file = File::open(PATH, libc::O_RDONLY).ok()?;
    let mut buffer = [0; 8192];
    let mut length = 0;
    loop {
        length += file.read(&mut buffer[length..]).ok().filter(|&count| count > 0)?;
        let whole =
            buffer[..length].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let mut lines = buffer[..whole].split(|&byte| byte == b'\n').filter_map(Line::parse);
        if let Some(answer) = lines.find_map(&mut ask) {
            return Some(answer);
        }
        buffer.copy_within(whole..length, 0);
        length -= whole;
    }
}

/// Whether anything is mapped whose path `is_wanted`.
#[inline(never)]
pub fn is_mapped(is_wanted: impl Fn(&[u8]) -> bool) -> bool {
    first_answer(|line| is_wanted(line.path).then_some(())).is_some()
}

/// The executable mapping that holds `address`.
pub(super) fn find(address: usize) -> Option<Mapping> {
    let mut last_start = None;
    first_answer(|line| {
        if line.offset == 0 {
            last_start = Some((line.inode, line.range.start));
        }
        (line.range.end > address).then_some(())?;
        let is_file = line.inode != 0 || line.path == b"[vdso]";
        let file_start =
            last_start.filter(|(inode, _)| is_file && *inode == line.inode).map(|(_, start)| start);
        let is_code = line.is_executable && line.range.contains(&address);
        Some(is_code.then(|| Mapping {
            range: line.range,
            offset: line.offset,
            file_start,
            path: Path::of(line.path),
        }))
    })?
}
