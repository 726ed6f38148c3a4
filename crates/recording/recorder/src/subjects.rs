//! What [aggregates](skewline_format::aggregate) are about, such as files and arrays.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use skewline_format::aggregate::Family;
use skewline_format::chunk;
use skewline_format::record::Record;
use skewline_sys::signal::Blocked;

use crate::Process;
use crate::code::AddressMap;

pub(crate) struct Subjects {
    /// By a hash of family, class and name.
    ids: AddressMap<u32>,
    last_id: AtomicU32,
}

impl Subjects {
    pub(crate) fn new() -> Subjects {
        Subjects { ids: AddressMap::new(), last_id: AtomicU32::new(0) }
    }
}

impl Process {
    /// Two threads may each define a name; the reports go by names. `None` once recording has failed.
    pub fn subject(&self, family: &Family, class: u32, name: &[u8]) -> Option<u32> {
        let Subjects { ids, last_id } = &self.subjects;
        let key = (chunk::hash(name) >> 1 ^ u64::from(family.id) << 32 ^ u64::from(class) << 8)
            as usize
            | 1;
        ids.get(key).or_else(|| {
            let (id, blocked) = (last_id.fetch_add(1, Relaxed) + 1, Blocked::all());
            self.define(&Record::Subject { family: family.id, id, class, name }, &blocked)
                .then_some(())?;
            Some(ids.get_or_insert(key, id, &blocked))
        })
    }
}
