//! What goes on beside a long export or import.

use std::path::PathBuf;
use std::sync::Mutex;

use skewline_interop::Progress;

pub(super) fn with_progress<T>(label: &str, work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    skewline_text::with_share(label, || progress.share(), || work(progress))
}

/// The signals that ask for the end, held back until there is something to clean up.
pub(super) struct Interrupts(libc::sigset_t);

impl Interrupts {
    /// Comes before any other thread starts, so that all inherit the mask.
    pub fn hold() -> Interrupts {
        // SAFETY: zeros are a valid set and a valid action, and the calls only use those.
        unsafe {
            let (mut set, mut action) = (std::mem::zeroed(), std::mem::zeroed::<libc::sigaction>());
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                libc::sigaction(signal, std::ptr::null(), &mut action);
                if action.sa_sigaction != libc::SIG_IGN {
                    libc::sigaddset(&mut set, signal);
                }
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            Interrupts(set)
        }
    }

    /// From now on, each of them removes `folder` and then ends the process as it would have.
    pub fn remove_first(self, folder: PathBuf) -> Watch {
        std::thread::spawn(move || {
            let mut signal = 0;
            // SAFETY: the set is valid.
            unsafe { libc::sigwait(&self.0, &mut signal) };
            let _ending = ENDING.lock();
            // The work goes on meanwhile, and may add a file.
            (0..100).any(|_| std::fs::remove_dir_all(&folder).is_ok() || !folder.exists());
            // SAFETY: the set is valid, and the signal has its default action.
            unsafe {
                libc::pthread_sigmask(libc::SIG_UNBLOCK, &self.0, std::ptr::null_mut());
                libc::raise(signal);
            }
        });
        Watch
    }
}

static ENDING: Mutex<()> = Mutex::new(());

/// Keeps the work from reporting that its files are gone, once a signal is being dealt with.
#[must_use]
pub(super) struct Watch;

impl Drop for Watch {
    fn drop(&mut self) {
        drop(ENDING.lock());
    }
}
