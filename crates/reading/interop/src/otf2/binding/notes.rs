//! The attributes of an event.

/// Our attributes of an event, for what OTF2 has no field for.
#[derive(Clone, Copy, Default)]
pub struct Notes {
    /// The calling context from which a library's function was called.
    pub callers: Option<u32>,
    /// How many calls or samples the event stands for, if not one.
    pub count: Option<u64>,
    /// The CPU time of a sample, or the time inside folded polls.
    pub weight_ns: Option<u64>,
    /// From the first of folded polls to the last, and the idle time between them.
    pub span_ns: Option<u64>,
    pub spin_ns: Option<u64>,
    /// Only read: the id and the value of the last attribute that is a number, whoever defined it.
    pub last_number: Option<(u32, u64)>,
}

impl Notes {
    /// Names and descriptions, by id: `callers`, and then [`Notes::numbers`].
    pub const ATTRIBUTES: [[&str; 2]; 5] = [
        ["skewline:callers", "The stack that led to the call"],
        ["skewline:count", "How many calls or samples this stands for"],
        ["skewline:weight_ns", "The time that this stands for"],
        ["skewline:span_ns", "From the first of these polls to the last"],
        ["skewline:spin_ns", "Idle time between these polls"],
    ];

    pub(super) fn numbers(&mut self) -> [&mut Option<u64>; 4] {
        [&mut self.count, &mut self.weight_ns, &mut self.span_ns, &mut self.spin_ns]
    }
}
