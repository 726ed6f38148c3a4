use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{ptr, thread};

use skewline_counters::{Event, EventSet, Options};

pub fn set_of(options: Options, names: &[&str]) -> EventSet {
    let mut set = EventSet::new(options);
    names.iter().for_each(|name| set.add(Event::find(name).unwrap()).unwrap());
    set
}

pub fn values(set: &EventSet) -> Vec<i64> {
    set.read().unwrap().iter().map(|count| count.value().unwrap()).collect()
}

pub fn counted(set: &mut EventSet, work: impl FnOnce()) -> Vec<i64> {
    set.start().unwrap();
    work();
    set.stop().unwrap();
    values(set)
}

pub fn is_root() -> bool {
    // SAFETY: the call takes nothing.
    unsafe { libc::geteuid() == 0 }
}

/// Unlike libc's wrapper, the system call changes only the calling thread.
pub fn as_ordinary_user(test: impl FnOnce() + Send) {
    const NOBODY: libc::c_long = 65534;
    thread::scope(|scope| {
        scope.spawn(|| {
            if is_root() {
                // SAFETY: the call takes numbers.
                let result = unsafe { libc::syscall(libc::SYS_setresuid, NOBODY, NOBODY, NOBODY) };
                assert_eq!(result, 0);
            }
            test();
        });
    });
}

pub fn as_each_user(test: fn()) {
    test();
    as_ordinary_user(test);
}

/// A word for a breakpoint to watch.
#[derive(Default)]
pub struct Watched(AtomicU64);

impl Watched {
    pub fn event(&self) -> String {
        format!("mem:{:p}/8:w", &self.0)
    }

    #[inline(never)]
    pub fn write(&self, times: u64) {
        (0..times).for_each(|value| std::hint::black_box(&self.0).store(value, Relaxed));
    }
}

/// Causes one page fault for each.
#[inline(never)]
pub fn touch_pages(count: usize) {
    // SAFETY: the writes stay within a new mapping.
    unsafe {
        let page_bytes = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let pages = libc::mmap(ptr::null_mut(), count * page_bytes, access, flags, -1, 0);
        assert_ne!(pages, libc::MAP_FAILED);
        libc::madvise(pages, count * page_bytes, libc::MADV_NOHUGEPAGE);
        (0..count).for_each(|page| pages.cast::<u8>().add(page * page_bytes).write_volatile(1));
        libc::munmap(pages, count * page_bytes);
    }
}
