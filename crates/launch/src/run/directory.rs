//! Taking a directory for a run, without ever touching an earlier one.
//!
//! A rank that is refused leaves its siblings waiting for it. So a directory is refused only where
//! none of them can have taken it. In any doubt, the program is recorded beside it.

use std::ffi::{CStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use skewline_format::files;
use skewline_format::manifest::{self, Manifest};
use skewline_store::Directory;

use super::job::{Job, Launch};
use super::member::{self, Member, Membership, create_mark};
use super::unmeasured::Unmeasurable;
use skewline_text::warn;

/// Marks that one of several commands has taken on the summary.
const ENDED: &str = ".ended";
/// Leaves room for a file's name within the kernel's limit.
const MAX_PATH_BYTES: usize = 3840;
/// A member on another host may be dead, so it vouches only for a run that is younger than this.
const LAUNCH_TIME: Duration = Duration::from_secs(60);

enum Outcome {
    Taken(Membership),
    /// It has files, and no run.
    NotEmpty,
    /// Its run has ended, and none of our siblings is in it.
    Earlier,
    Doubtful,
}

pub(super) struct Applicant<'a> {
    pub(super) manifest: &'a [u8],
    pub(super) launch: &'a Launch,
    pub(super) member: Member,
}

impl Applicant<'_> {
    /// Puts the manifest in place, or joins the other ranks of the launch.
    pub(super) fn claim(&self, chosen: Option<&Path>) -> Result<(PathBuf, Membership)> {
        let Some(path) = chosen else {
            let name = self.launch.job().map_or_else(
                || format!("skewline-{}", local_time()),
                |job| format!("skewline-job-{}", job.key),
            );
            let name = PathBuf::from(name);
            return self.take_first([name.clone()].into_iter().chain(numbered(&name)), false);
        };
        let outcome = self.take(path, true)?;
        let beside = || numbered(path.canonicalize().as_deref().unwrap_or(path));
        // A sibling may have come while the earlier run was still going.
        let has_gone_beside = || {
            let mut existing = beside().take_while(|path| path.exists());
            self.launch.job().is_some_and(|job| existing.any(|path| is_of(&path, Some(job))))
        };
        let contents = match outcome {
            Outcome::Taken(membership) => return Ok((path.to_owned(), membership)),
            Outcome::NotEmpty => "is not empty",
            Outcome::Earlier if !has_gone_beside() => "already holds a run",
            Outcome::Earlier | Outcome::Doubtful => {
                let problem = format!("{} already holds another run", path.display());
                let taken =
                    self.take_first(beside(), true).context(Unmeasurable(problem.clone()))?;
                warn(format_args!("{problem}, so this one goes to {}", taken.0.display()));
                return Ok(taken);
            }
        };
        bail!("the output directory {} {contents}; choose another, or remove it", path.display())
    }

    fn take_first(
        &self,
        paths: impl Iterator<Item = PathBuf>,
        is_chosen: bool,
    ) -> Result<(PathBuf, Membership)> {
        for path in paths {
            if let Outcome::Taken(membership) = self.take(&path, is_chosen)? {
                return Ok((path, membership));
            }
        }
        bail!("found no free name for the output directory")
    }

    fn take(&self, path: &Path, is_chosen: bool) -> Result<Outcome> {
        ensure!(
            std::path::absolute(path)?.as_os_str().len() <= MAX_PATH_BYTES,
            "the output directory's path is longer than {MAX_PATH_BYTES} bytes; choose a shorter one"
        );
        let outcome = self.try_to_begin(path).and_then(|membership| match membership {
            Some(membership) => Ok(Outcome::Taken(membership)),
            None => self.try_to_join(path, is_chosen),
        });
        outcome.with_context(|| format!("cannot write to the output directory {}", path.display()))
    }

    fn try_to_begin(&self, path: &Path) -> io::Result<Option<Membership>> {
        if path.exists() && !path.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let is_passing = |entry: fs::DirEntry| {
            let name = entry.file_name();
            [skewline_format::files::PARTIAL_PREFIX, member::PREFIX]
                .iter()
                .any(|start| name.to_string_lossy().starts_with(start))
        };
        if !fs::read_dir(path)?.flatten().all(is_passing) {
            return Ok(None);
        }
        let mut file = tempfile::Builder::new()
            .prefix(skewline_format::files::PARTIAL_PREFIX)
            .tempfile_in(path)
            .map_err(without_path)?;
        file.write_all(&skewline_store::sealed(self.manifest))?;
        // First, so that whoever finds the manifest also finds us.
        let membership = self.member.enter(path);
        let placed = file.persist_noclobber(path.join(files::MANIFEST));
        let is_first = is_created(placed.map_err(|failure| failure.error))?;
        Ok((is_first && self.mark_rank(path)?).then_some(membership))
    }

    fn try_to_join(&self, path: &Path, is_chosen: bool) -> io::Result<Outcome> {
        let Ok(manifest) = path.join(files::MANIFEST).metadata() else {
            return Ok(Outcome::NotEmpty);
        };
        let (us, job) = (self.member, self.launch.job());
        let is_young = !manifest.modified()?.elapsed().is_ok_and(|age| age > LAUNCH_TIME);
        let is_sibling = |other: Member| {
            let is_ranked = self.launch.rank().is_some() && (us.is_beside(&other) || is_young);
            us.has_program_of(&other) && (is_ranked || us.has_starter_of(&other))
        };
        let is_ours =
            is_of(path, job) && (job.is_some() || is_chosen && us.others(path).any(is_sibling));
        if is_ours && !path.join(ENDED).exists() && self.mark_rank(path)? {
            if job.is_none() {
                warn(format_args!("joining the run that is going on in {}", path.display()));
            }
            return Ok(Outcome::Taken(us.enter(path)));
        }
        let may_be_ours = match self.launch {
            Launch::Known(job) => is_ours || job.may_restart,
            Launch::Unknown { .. } => true,
            Launch::Unannounced => is_ours,
        };
        let is_doubtful = may_be_ours || us.others(path).next().is_some();
        Ok(if is_doubtful { Outcome::Doubtful } else { Outcome::Earlier })
    }

    /// False if the rank is there already, as for an earlier command of the same job.
    fn mark_rank(&self, path: &Path) -> io::Result<bool> {
        let mark = |rank| is_created(create_mark(&path.join(format!(".rank-{rank}"))));
        self.launch.rank().map_or(Ok(true), mark)
    }
}

/// `PATH-2`, `PATH-3` and so on.
fn numbered(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let name = OsString::from(path);
    (2u32..)
        .map(move |number| OsString::from_iter([name.clone(), format!("-{number}").into()]).into())
}

/// Whether the run there is that of `job`, or of no known launcher.
fn is_of(path: &Path, job: Option<&Job>) -> bool {
    let theirs = fs::read(path.join(files::MANIFEST)).unwrap_or_default();
    Manifest(&theirs).value(manifest::JOB) == job.map(|job| job.key.as_bytes())
}

/// The name of a temporary file would only distract.
fn without_path(error: io::Error) -> io::Error {
    error.kind().into()
}

fn is_created(result: io::Result<File>) -> io::Result<bool> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        result => result.map(|_| true),
    }
}

/// True for one command at most, and only after all have ended. `us` has left.
pub(super) fn is_last(directory: &Directory, job: Option<&Job>, us: Member) -> bool {
    let have_all_ended = match job {
        Some(job) => directory.ended_commands() >= job.ranks,
        None => !us.has_siblings(&directory.path),
    };
    have_all_ended
        && (directory.ended_commands() <= 1 || create_mark(&directory.path.join(ENDED)).is_ok())
}

fn local_time() -> String {
    let mut text = [0u8; 32];
    // SAFETY: zeros are a valid `tm`, and `strftime` is told the buffer's size.
    unsafe {
        let mut fields = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut fields);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%Y%m%d-%H%M%S".as_ptr(), &fields);
    }
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
}
