//! Letting a source act before each of a thread's enters and exits.

use skewline_sys::clock;

use super::Recording;

/// Is given the ticks of the event that follows.
pub type Watcher = fn(&mut Recording, u64);

impl Recording {
    /// A thread has one watcher. While it does, its events take the slow path.
    pub fn watch(&mut self, watcher: Option<Watcher>) {
        self.thread.watcher.set(watcher);
        self.choose_path();
    }

    /// Call this when the clock may no longer be quick.
    pub fn choose_path(&mut self) {
        let is_quick =
            self.thread.watcher.get().is_none() && !self.thread.meter.is_on() && clock::is_quick();
        let events = self.events();
        events.quick_bytes =
            if is_quick && !events.is_sealed { events.window.capacity_bytes } else { 0 };
    }
}
