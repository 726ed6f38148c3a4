//! Doing something only once, such as reporting a gap that each of many calls would report again.

/// True the first time that this place in the code is passed, in a process and those that it forks.
macro_rules! first_time {
    () => {{
        static HAS_PASSED: core::sync::atomic::AtomicBool =
            core::sync::atomic::AtomicBool::new(false);
        !HAS_PASSED.swap(true, core::sync::atomic::Ordering::Relaxed)
    }};
}
