//! The images that ended, or still run, before their recording started. All that is known of them
//! is in their host's file of notes.

use std::collections::BTreeMap;
use std::sync::Arc;

use skewline_format::SyncPoint;
use skewline_format::files::DEFERRED_SUFFIX;
use skewline_format::live::{HeaderCopy, state};
use skewline_format::payload::Decoder;
use skewline_format::record::Record;
use skewline_sys::clock::read_ns;
use skewline_sys::process::{Machine, Status};

use crate::contents::Contents;
use crate::directory::open_regular;
use crate::fate::Reaping;
use crate::image::{Identity, Image};
use crate::{Directory, Functions, Gaps, Thread, Workers, disk, text};

/// By host, pid and start.
type Noted = BTreeMap<(String, u32, u64), (Image, Contents)>;

/// What the notes say. They lack what a process would have to look up in `/proc`, which [`join`] adds.
pub(crate) fn read(directory: &Directory, gaps: &mut Gaps) -> Vec<(Image, Contents)> {
    let mut noted = Noted::new();
    for host in directory.hosts_with_notes() {
        let mut damaged = |problem: &dyn std::fmt::Display| {
            gaps.damaged(&format!("{host}.{DEFERRED_SUFFIX}"), problem)
        };
        let file = open_regular(&directory.file(&host, DEFERRED_SUFFIX));
        let scanned = file.and_then(|file| Ok((disk::scan(&file)?, file)));
        let Ok((scan, file)) = scanned.inspect_err(|error| damaged(error)) else { continue };
        if scan.skipped_bytes > 0 {
            damaged(&format_args!("{} bytes are not part of any chunk", scan.skipped_bytes));
        }
        let mut reader = disk::Reader::new(Some(Arc::new(file)));
        for chunk in &scan.chunks {
            match reader.read(chunk) {
                Ok(payload) => add_note(&mut noted, &host, payload),
                Err(error) => damaged(&error),
            }
        }
    }
    noted.into_values().collect()
}

fn add_note(noted: &mut Noted, host: &str, payload: &[u8]) {
    let mut records = Decoder::new(payload).records();
    let Some(Record::Deferred {
        pid,
        parent_pid,
        rank,
        program,
        start_ns,
        realtime_ns,
        state,
        exit_code,
        monotonic_ns,
        used_cpu_ns,
        has_failed,
    }) = records.next()
    else {
        return;
    };
    let (image, contents) = noted.entry((host.to_owned(), pid, start_ns)).or_insert_with(|| {
        let identity = Identity {
            host_key: host.to_owned(),
            host: host.to_owned(),
            pid,
            parent_pid,
            image: Identity::UNNUMBERED,
            rank: rank.try_into().ok(),
            program: text(program),
            realtime_ns,
            start: Some(SyncPoint { ticks: start_ns, monotonic_ns: start_ns }),
            ..Identity::default()
        };
        let mut contents = Contents::default();
        contents
            .threads
            .insert(1, Thread { tid: Some(pid), name: text(program), ..Thread::default() });
        (Image { deferred_ns: Some(start_ns), ..Image::new(host.to_owned(), identity) }, contents)
    });
    let end_monotonic_ns = monotonic_ns.max(start_ns);
    image.outcome =
        HeaderCopy { state, exit_code, end_monotonic_ns, used_cpu_ns, ..HeaderCopy::default() };
    if has_failed != 0 {
        contents.gaps = Gaps::default();
        contents.gaps.add("unmeasured-process", 1, crate::image::RECORDED_NOTHING);
    }
    let is_about_the_process = |record: &Record| {
        matches!(record, Record::CpuClocks { .. } | Record::Exec { .. } | Record::ChildEnded { .. })
    };
    for record in records.filter(is_about_the_process) {
        contents.define(record, host, &mut Functions::default());
    }
}

fn start_ns(image: &Image) -> u64 {
    image.identity.start.map_or(0, |start| start.monotonic_ns)
}

/// Adds the `noted` images to those that have files. One whose recording started after all is among
/// those already, and only gets its true start.
pub(crate) fn join(
    images: &mut Vec<Image>,
    contents: &mut Vec<Contents>,
    noted: Vec<(Image, Contents)>,
    reapings: &mut Vec<Reaping>,
) {
    let recorded = images.len();
    let surroundings = Surroundings::new(images);
    let mut started = std::collections::BTreeSet::new();
    for (image, own) in images.iter_mut().zip(&*contents) {
        image.deferred_ns = own.noted_ns;
        started.insert((image.identity.host_key.clone(), image.identity.pid, own.noted_ns));
    }
    for (mut image, mut own) in noted {
        surroundings.fill_in(&mut image);
        reapings.extend(own.take_reapings(&image.identity));
        if started.contains(&(
            image.identity.host_key.clone(),
            image.identity.pid,
            image.deferred_ns,
        )) {
            continue;
        }
        images.push(image);
        contents.push(own);
    }
    let mut is_kept = vec![true; images.len()];
    for process in processes(images, recorded, reapings) {
        // No kernel counts a birth as high as the one that is made up here.
        let known = process.iter().find(|&&index| index < recorded);
        let Identity { pid_namespace, birth, .. } = images[*known.unwrap_or(&process[0])].identity;
        let birth = known.map_or(start_ns(&images[process[0]]) | 1 << 63, |_| birth);
        for (place, &index) in process.iter().enumerate().filter(|(_, index)| **index >= recorded) {
            let identity = &mut images[index].identity;
            (identity.pid_namespace, identity.birth) = (pid_namespace, birth);
            if let Some(&next) = process.get(place + 1).filter(|&&next| next < recorded)
                && images[index].outcome.state == state::RUNNING
                && images[next].deferred_ns.is_none()
            {
                (images[next].deferred_ns, is_kept[index]) = (images[index].deferred_ns, false);
            }
        }
    }
    let (mut for_images, mut for_contents) = (is_kept.iter(), is_kept.iter());
    images.retain(|_| for_images.next() == Some(&true));
    contents.retain(|_| for_contents.next() == Some(&true));
}

/// The indices of each process's images, in order. A pid is used again only after a process's end.
fn processes(images: &[Image], recorded: usize, reapings: &[Reaping]) -> Vec<Vec<usize>> {
    let key = |index: usize| {
        let image = &images[index];
        (&image.identity.host_key, image.identity.pid, start_ns(image))
    };
    let ends: std::collections::BTreeSet<_> =
        reapings.iter().map(|end| (&end.host_key, end.pid, end.monotonic_ns)).collect();
    let mut order =
        Vec::from_iter((0..images.len()).filter(|&at| images[at].identity.start.is_some()));
    order.sort_by_key(|&index| key(index));
    let is_followed = |&first: &usize, &second: &usize| {
        let (from, to) = (key(first), key(second));
        (from.0, from.1) == (to.0, to.1)
            && match first.max(second) < recorded {
                true => images[first].identity.birth == images[second].identity.birth,
                false => {
                    images[first].outcome.state != state::EXITED
                        && ends.range(from..to).next().is_none()
                }
            }
    };
    order.chunk_by(is_followed).map(Vec::from).collect()
}

/// A recorded identity for each host and time namespace.
struct Surroundings(BTreeMap<(String, u64), Identity>);

impl Surroundings {
    fn new(images: &[Image]) -> Surroundings {
        let mut all = BTreeMap::new();
        let mut known =
            Vec::from_iter(images.iter().filter(|image| image.identity.start.is_some()));
        known.sort_by_key(|image| image.identity.realtime_ns);
        for Image { identity, .. } in known {
            let key = (identity.host_key.clone(), identity.time_namespace);
            all.entry(key).or_insert_with(|| identity.clone());
        }
        Surroundings(all)
    }

    /// The image is taken to have run beside the one whose two clocks differ most like its own.
    fn fill_in(&self, image: &mut Image) {
        let offset_ns = |identity: &Identity| {
            identity.realtime_ns.wrapping_sub(identity.start.map_or(0, |start| start.monotonic_ns))
        };
        let (own, host) = (&image.identity, &image.identity.host_key);
        let of_host = self.0.range((host.clone(), 0)..=(host.clone(), u64::MAX));
        match of_host
            .map(|(_, other)| other)
            .min_by_key(|other| offset_ns(other).abs_diff(offset_ns(own)))
        {
            Some(other) => {
                image.identity = Identity {
                    host: other.host.clone(),
                    boot_id: other.boot_id.clone(),
                    pid_namespace: other.pid_namespace,
                    time_namespace: other.time_namespace,
                    counts_cycles: other.counts_cycles,
                    ..own.clone()
                }
            }
            None => {
                image.readings =
                    [start_ns(image), image.outcome.end_monotonic_ns].map(|ns| (ns, ns)).into()
            }
        }
    }
}

/// Has the lead ask its machine about the joined images that have not said that they ended.
pub(crate) fn find_living(images: &mut [Image], machine: &Machine, workers: &Workers) {
    /// The kernel's unit for a birth, which counts the time that the machine was suspended too.
    const BIRTH_NS: u64 = 10_000_000;
    let noted = Vec::from_iter(images.iter_mut().filter(|image| image.is_only_noted()));
    let answers = workers.broadcast(Workers::LEAD, || {
        let now_ns = read_ns(libc::CLOCK_MONOTONIC);
        let suspended_ns = read_ns(libc::CLOCK_BOOTTIME).saturating_sub(now_ns);
        Vec::from_iter(noted.iter().map(|image| {
            let latest_ns = start_ns(image).saturating_add(suspended_ns);
            let is_running = image.outcome.state == state::RUNNING
                && Status::of(Some(image.identity.pid)).is_some_and(|status| {
                    status.is_running && status.birth.saturating_mul(BIRTH_NS) <= latest_ns
                });
            (
                image.liveness(machine, is_running),
                image.shares_clock_with(machine).then_some(now_ns),
            )
        }))
    });
    for (image, answer) in noted.into_iter().zip(answers) {
        (image.liveness, image.now_ns) = answer;
    }
}
