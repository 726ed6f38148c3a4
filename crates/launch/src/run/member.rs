//! The `skewline` processes that are recording into a run. Each has an empty file there meanwhile,
//! whose name tells the others whether it is alive, and whether one launcher has started both.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use skewline_format::chunk::checksum;
use skewline_store::Directory;
use skewline_sys::process::{self, Machine, Status};

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;

pub(super) const PREFIX: &str = ".member-";

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Member {
    /// Stands for the boot and the namespaces in which the next four have their meaning.
    place: u64,
    pid: u64,
    birth: u64,
    parent: u64,
    session: u64,
    /// Stands for the measured program's name.
    program: u64,
}

/// A member's file, which goes with this value.
pub(super) struct Membership(PathBuf);

impl Drop for Membership {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl Member {
    /// `program` is empty for one that supervises a rank of another's command.
    pub(super) fn this(program: &OsStr) -> Member {
        let Machine { host, boot_id, pid_namespace, time_namespace } = Machine::this();
        let namespaces = [pid_namespace, time_namespace].map(u64::to_le_bytes);
        Member {
            place: checksum(
                &[host.as_bytes(), boot_id.as_bytes(), namespaces.as_flattened()].concat(),
            )
            .into(),
            pid: process::pid().into(),
            birth: Status::of(None).map_or(0, |status| status.birth),
            parent: process::parent_pid().into(),
            // SAFETY: the call takes only a number.
            session: unsafe { skewline_sys::syscall!(libc::SYS_getsid, 0) }.unwrap_or(0) as u64,
            program: checksum(program.as_bytes()).into(),
        }
    }

    fn parse(name: &OsStr) -> Option<Member> {
        let numbers = name.to_str()?.strip_prefix(PREFIX)?.split('-').map(|part| part.parse().ok());
        let [place, pid, birth, parent, session, program] =
            numbers.collect::<Option<Vec<u64>>>()?.try_into().ok()?;
        Some(Member { place, pid, birth, parent, session, program })
    }

    /// Where the file cannot be made, the others do not learn of us.
    pub(super) fn enter(self, directory: &Path) -> Membership {
        let Member { place, pid, birth, parent, session, program } = self;
        let path =
            directory.join(format!("{PREFIX}{place}-{pid}-{birth}-{parent}-{session}-{program}"));
        let _ = create_mark(&path);
        Membership(path)
    }

    /// Those that have not left, unless they are known to be dead.
    pub(super) fn others(self, directory: &Path) -> impl Iterator<Item = Member> + use<> {
        let is_alive = |other: &Member| {
            Status::of(Some(other.pid as u32))
                .is_some_and(|status| status.is_running && status.birth == other.birth)
        };
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Member::parse(&entry.file_name()))
            .filter(move |other| *other != self && (!self.is_beside(other) || is_alive(other)))
    }

    /// Finishes our rank's processes. The last to leave a host also finishes those of other ranks,
    /// which a launcher inside ours has started.
    pub(super) fn finish_and_leave(
        self,
        directory: &Directory,
        membership: Membership,
        is_ours: impl Fn(Option<u32>) -> bool + Sync,
    ) -> io::Result<()> {
        directory.finish_here(is_ours)?;
        drop(membership);
        let is_last = !self.others(&directory.path).any(|other| self.is_beside(&other));
        if is_last { directory.finish_here(|_| true) } else { Ok(()) }
    }

    /// Whether another `skewline run` is measuring the same program.
    pub(super) fn has_siblings(self, directory: &Path) -> bool {
        self.others(directory).any(|other| self.has_program_of(&other))
    }

    pub(super) fn is_beside(self, other: &Member) -> bool {
        self.place == other.place
    }

    pub(super) fn has_program_of(self, other: &Member) -> bool {
        self.program == other.program
    }

    /// A launcher may put a script in between, or give each rank a session.
    pub(super) fn has_starter_of(self, other: &Member) -> bool {
        self.is_beside(other) && (self.parent == other.parent || self.session == other.session)
    }
}

/// A new, empty file, as private as all others in a run.
pub(super) fn create_mark(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}
