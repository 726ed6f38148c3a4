//! Where this JVM keeps what a walk reads. Each number is a field's offset or a static's address.

use core::ops::Range;
use core::sync::atomic::AtomicBool;

use super::Tables;

/// The start of a part of a compiled method: a pointer's value or else the method's own address,
/// plus a 32-bit offset.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) pointer: Option<usize>,
    pub(super) offset: Option<usize>,
}

macro_rules! layout {
    (fields { $($field:ident: $names:literal,)* } sizes { $($size:ident: $type:literal,)* }) => {
        pub(super) struct Fields {
            $(pub(super) $field: usize,)*
            $(pub(super) $size: usize,)*
        }

        impl Fields {
            fn read(tables: &Tables) -> Option<Fields> {
                Some(Fields { $($field: tables.field($names)?,)* $($size: tables.size($type)?,)* })
            }
        }
    };
}

layout! {
    fields {
        heaps: "CodeCache::_heaps CodeCache::_heap",
        array_length: "GrowableArrayBase::_len GenericGrowableArray::_len",
        array_data: "GrowableArray<int>::_data",
        heap_memory: "CodeHeap::_memory",
        heap_segment_map: "CodeHeap::_segmap",
        heap_segment_shift: "CodeHeap::_log2_segment_size",
        space_low: "VirtualSpace::_low",
        space_high: "VirtualSpace::_high",
        block_is_used: "HeapBlock::Header::_used",
        interpreter: "AbstractInterpreter::_code",
        queue_start: "StubQueue::_stub_buffer",
        queue_bytes: "StubQueue::_buffer_limit",
        entry_return: "StubRoutines::_call_stub_return_address",
        blob_name: "CodeBlob::_name",
        blob_header_bytes: "CodeBlob::_header_size",
        blob_frame_words: "CodeBlob::_frame_size",
        blob_frame_complete: "CodeBlob::_frame_complete_offset",
        compiled_method: "CompiledMethod::_method nmethod::_method",
        compiled_id: "nmethod::_compile_id",
        compiled_stubs: "nmethod::_stub_offset",
        compiled_original_pc: "nmethod::_orig_pc_offset",
        point_pc: "PcDesc::_pc_offset",
        point_scope: "PcDesc::_scope_decode_offset",
        method_body: "Method::_constMethod",
        body_pool: "ConstMethod::_constants",
        body_flags: "ConstMethod::_flags ConstMethod::_flags._flags",
        body_code_bytes: "ConstMethod::_code_size",
        body_name: "ConstMethod::_name_index",
        body_descriptor: "ConstMethod::_signature_index",
        pool_class: "ConstantPool::_pool_holder",
        pool_length: "ConstantPool::_length",
        class_name: "Klass::_name",
        file_name: "ConstantPool::_source_file_name_index InstanceKlass::_source_file_name_index",
        symbol_length: "Symbol::_length",
        symbol_bytes: "Symbol::_body",
        thread_os: "JavaThread::_osthread Thread::_osthread",
        thread_stack_top: "JavaThread::_stack_base",
        thread_stack_bytes: "JavaThread::_stack_size",
        thread_monitor: "JavaThread::_current_pending_monitor Thread::_current_pending_monitor",
        monitor_owner: "ObjectMonitor::_owner",
        os_tid: "OSThread::_thread_id",
    }
    sizes {
        block_bytes: "HeapBlock",
        compiled_bytes: "nmethod",
        point_bytes: "PcDesc",
        body_bytes: "ConstMethod",
        pool_bytes: "ConstantPool",
    }
}

const NEWEST_RELEASE: u32 = 25;

pub struct Layout {
    pub(super) fields: Fields,
    /// Until then, the heaps of code may be half built.
    pub(super) has_code: AtomicBool,
    pub(super) release: u32,
    pub(super) native_code: Range<usize>,
    pub(super) is_file_in_pool: bool,
    pub(super) code: Part,
    /// The start and the end of the list of described instructions.
    pub(super) points: [Part; 2],
    pub(super) scopes: Part,
    pub(super) metadata: Part,
    /// In releases that know a monitor's owner by a number.
    pub(super) thread_owner_id: Option<usize>,
    /// In releases that have it: a thread's list of locked objects, and where it says how far
    /// from the thread's start the list ends.
    pub(super) thread_locks: Option<(usize, usize)>,
}

impl Layout {
    /// `None` if the JVM lacks a field, or is newer than those whose frames are known. The tables
    /// do not describe the frames.
    pub fn read(tables: &Tables) -> Option<Layout> {
        let pointer = |name| Some(Part { pointer: Some(tables.field(name)?), offset: None });
        let after = |pointer, name| Some(Part { pointer, offset: Some(tables.field(name)?) });
        let immutable = tables.field("nmethod::_immutable_data");
        let scopes = pointer("CompiledMethod::_scopes_data_begin")
            .or(after(immutable, "nmethod::_scopes_data_offset"))?;
        let (points_end, metadata) = match immutable {
            Some(_) => {
                let mutable = tables.field("CodeBlob::_mutable_data")?;
                (scopes, after(Some(mutable), "CodeBlob::_relocation_size")?)
            }
            None => (
                after(None, "nmethod::_dependencies_offset")?,
                after(None, "nmethod::_metadata_offset")?,
            ),
        };
        Some(Layout {
            fields: Fields::read(tables)?,
            has_code: AtomicBool::new(false),
            release: tables.release().filter(|&release| release <= NEWEST_RELEASE)?,
            native_code: tables.native_code()?,
            is_file_in_pool: tables.field("ConstantPool::_source_file_name_index").is_some(),
            code: pointer("CodeBlob::_code_begin").or(after(None, "CodeBlob::_code_offset"))?,
            points: [after(immutable, "nmethod::_scopes_pcs_offset")?, points_end],
            scopes,
            metadata,
            thread_owner_id: tables.field("JavaThread::_monitor_owner_id"),
            thread_locks: tables.field("JavaThread::_lock_stack").and_then(|locks| {
                Some((
                    locks + tables.field("LockStack::_base[0]")?,
                    locks + tables.field("LockStack::_top")?,
                ))
            }),
        })
    }
}
