//! What a function is, where its source does not say.

pub(crate) mod python;

use skewline_format::gpu::{self, call_flags};
use skewline_format::record::GC_PAUSE;
use skewline_format::region::Paradigm::{self, *};
use skewline_format::region::Role::{self, *};

/// What stands for the module of code that is in no file.
pub(crate) mod module {
    pub const REGION: &str = "[region]";
    pub const MARKER: &str = "[marker]";
    pub const KERNEL: &str = "[gpu]";
    pub const OWN_JAVA: &str = "[java]";
    pub const JDK: &str = "[jdk]";
}

/// Patterns are separated by `|`. One that ends in `*` matches by its start.
fn matches(patterns: &str, name: &str) -> bool {
    patterns.split('|').any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    })
}

fn first_match<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(patterns, _)| matches(patterns, name)).map(|&(_, found)| found)
}

/// Without `MPI_`. Together they cover the standard, so a program's own `MPI_helper` matches none.
const MPI: [(&str, Role); 14] = [
    ("Wtime|Wtick", Query),
    ("Init|Init_thread|Session_init", Init),
    ("Finalize|Session_finalize", Finalize),
    ("Abort", Abort),
    ("Cancel", Cancel),
    ("Comm_spawn*", Spawn),
    ("Buffer_detach*|Buffer_flush|Comm_detach_buffer*|Comm_flush_buffer", Flush),
    ("Comm_*|Intercomm_*|Session_*", Management),
    ("File_*", FileIo),
    ("Waitany|Waitsome|Test*|Request_get_status*|Parrived", Poll),
    ("Wait|Waitall", Completion),
    (
        "Win_*|Put*|Get|Get_c|Get_accumulate*|Accumulate*|Rput*|Rget*|Raccumulate*|Fetch_*|Compare_*",
        OneSided,
    ),
    (
        "Send*|Recv*|Probe|Bsend*|Ssend*|Rsend*|Isend*|Irecv*|Iprobe|Ibsend*|Issend*|Irsend*|\
         Mprobe|Mrecv*|Improbe|Imrecv*|Psend*|Precv*",
        PointToPoint,
    ),
    (
        "All*|Iall*|Barrier*|Ibarrier|Bcast*|Ibcast*|Gather*|Igather*|Scatter*|Iscatter*|Reduce*|\
         Ireduce*|Scan*|Iscan*|Exscan*|Iexscan*|Neighbor_*|Ineighbor_*|Start*|Pready*|Request_*|\
         Buffer_*|Cart*|Graph*|Dist_graph_*|Dims_*|Topo_*|Group_*|Type_*|Op_*|Info_*|Pack*|Unpack*|\
         Get_*|Free_mem|Add_error_*|Errhandler_*|Error_*|Attr_*|Keyval_*|Status_*|Grequest_*|\
         Open_port|Close_port|Lookup_name|Publish_name|Unpublish_name|Initialized|Finalized|\
         Is_thread_main|Query_thread|Pcontrol|T_*",
        Function,
    ),
];

/// Skewline's own names for constructs and waits, and the functions that it wraps.
const CALLS: [(&str, (Paradigm, Role)); 12] = [
    ("omp parallel*", (OpenMp, Parallel)),
    ("omp barrier*", (OpenMp, Barrier)),
    ("omp closing barrier*", (OpenMp, ImplicitBarrier)),
    (
        "omp taskwait*|omp taskgroup*|omp critical*|omp atomic*|omp end *|\
         omp_set_lock*|omp_set_nest_lock*|omp_unset_*",
        (OpenMp, Synchronisation),
    ),
    ("omp ordered*", (OpenMp, Ordered)),
    ("omp task*", (OpenMp, Task)),
    ("omp *", (OpenMp, Workshare)),
    ("omp_get_*", (OpenMp, Query)),
    ("acc *", (OpenAcc, Code)),
    (
        "pthread_mutex_*|pthread_rwlock_*|pthread_spin_*|pthread_cond_*|pthread_barrier_*|\
         pthread_create*|pthread_join*|pthread_timedjoin*|pthread_clockjoin*|monitor enter|\
         monitor wait|thread park|futex wait|futex wake|mtx_lock|mtx_timedlock|mtx_trylock|\
         mtx_unlock|thrd_join|cnd_wait|cnd_timedwait|cnd_signal|cnd_broadcast|sem_wait|\
         sem_timedwait|sem_clockwait|sem_trywait|sem_post|GIL wait|GIL release|lock acquire|lock release",
        (Threads, Synchronisation),
    ),
    (GC_PAUSE, (Jvm, Pause)),
    ("[CUDA flush]", (Cuda, Flush)),
];

const MODULES: [(&str, (Paradigm, Role)); 12] = [
    (
        "libmpi_mpifh*|libmpi_usempi*|libmpi_cxx*|libmpifort*|libmpicxx*|libmpichfort*|libmpichcxx*",
        (Mpi, Binding),
    ),
    ("libmpi*", (Mpi, Internal)),
    ("libgomp*|libomp*|libiomp*", (OpenMp, Internal)),
    ("libskewline_acc*|libacchost*|libaccdev*|libacccuda*|libcrayacc*", (OpenAcc, Internal)),
    ("libcuda.*|libcudart*|libcupti*", (Cuda, Internal)),
    ("libjvm.so*", (Jvm, Internal)),
    ("libjli.so*", (Jvm, Startup)),
    ("libjava.so*", (Jvm, Function)),
    ("libc.so*|libc-2.*|libpthread*", (System, Function)),
    ("libm.so*", (System, Math)),
    ("ld-linux*|[vdso]", (System, Loader)),
    ("libstdc++*|libopen-*", (Library, Internal)),
];

/// These may be linked into the program.
const LINKED_IN: [(&str, (Paradigm, Role)); 4] = [
    ("gloo::*|c10d::ProcessGroupGloo::runLoop|c10d::ProcessGroupGloo::~*", (Mpi, Internal)),
    (
        "std::sys::*|std::rt::*|std::thread::*|std::panic*|std::__invoke*|core::ops::function::*|\
         core::panic::*|alloc::boxed::*",
        (Library, Startup),
    ),
    ("std::*|__gnu_cxx::*|__gthread*", (Library, Internal)),
    ("libcudart_static*|__cudart*", (Cuda, Internal)),
];

/// Where libraries keep a core busy while they wait: those of OpenBLAS, BLIS, thread-MPI and TBB.
const SPINNING: &str = "blas_thread_server|exec_blas_async_wait|bli_thrcomm_barrier*|\
    tMPI_Event_wait|tMPI_Barrier_wait|tMPI_Spinlock_*|\
    tbb::detail::d0::atomic_backoff::*|tbb::detail::d0::machine_pause|tbb::detail::r1::stealing_loop_backoff::*";

fn role_in_libc(name: &str) -> Role {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match name {
        _ if matches("__libc_start_main*", name) => Startup,
        _ if matches("__mem*|libc.so*", name) => Memory,
        _ if matches("sched_yield|__sched_yield|__GI___sched_yield", name) => Spin,
        _ if has(&["sync", "flush"]) => Flush,
        _ if has(&["open", "close", "creat"]) => Open,
        _ if has(&["printf", "scanf"]) => Conversion,
        _ => Function,
    }
}

fn role_in_cuda(call: &str) -> Role {
    match gpu::flags_of(call) & (call_flags::SYNCHRONISES | call_flags::BLOCKS) {
        0 if call.ends_with("StreamQuery") || call.ends_with("EventQuery") => Poll,
        0 => Function,
        _ => Synchronisation,
    }
}

/// `module` is the file's name. A call that `is_wrapped` has none, nor has an imported region.
pub(crate) fn classify(name: &str, module: Option<&str>, is_wrapped: bool) -> (Paradigm, Role) {
    match module {
        Some(module::REGION) if name == GC_PAUSE => return (Jvm, Pause),
        Some(module::REGION) => return (User, Region),
        Some(module::MARKER) => return (User, Marker),
        Some(module::KERNEL) => return (Cuda, Kernel),
        Some(module::OWN_JAVA) => return (Java, Function),
        Some(module::JDK) => return (Java, Internal),
        _ => {}
    }
    let by_module = module.and_then(|module| first_match(&MODULES, module));
    if let Some(rest) = name.strip_prefix("MPI_").filter(|_| by_module != Some((Mpi, Binding))) {
        let is_sure = is_wrapped || by_module.is_some_and(|(paradigm, _)| paradigm == Mpi);
        if let Some(role) = first_match(&MPI, rest).or(is_sure.then_some(Function)) {
            return (Mpi, role);
        }
    }
    let is_in_library = module.is_none_or(|module| module.starts_with("lib"));
    let is_global_arrays =
        matches("GA_*|NGA_*", name) || matches("ga_*|nga_*", name) && name.ends_with('_');
    let is_outlined =
        ["._omp_fn.", "omp_outlined", "omp_task_entry"].iter().any(|it| name.contains(it));
    match (first_match(&CALLS, name).filter(|_| is_in_library), by_module) {
        (Some(call), _) => call,
        _ if is_in_library && matches(SPINNING, name) => (Library, Spin),
        _ if gpu::call_name(name).is_some() => (Cuda, role_in_cuda(name)),
        _ if is_global_arrays && module.is_none() => (GlobalArrays, Function),
        (_, Some((System, Function))) => (System, role_in_libc(name)),
        (_, Some(kind)) => kind,
        _ if is_wrapped => (System, role_in_libc(name)),
        _ if is_outlined => (OpenMp, Outlined),
        _ => first_match(&LINKED_IN, name.trim_start_matches('<')).unwrap_or_default(),
    }
}

/// The name without what tells the forms of one call apart, as in `ga_get_` and `MPI_Bcast_c`.
pub(crate) fn plain_name(name: &str) -> &str {
    match name.trim_end_matches('_').trim_end_matches("_c") {
        "MPI_Startall" => "MPI_Start",
        plain => plain,
    }
}

#[test]
fn a_programs_own_functions_are_not_taken_for_a_librarys() {
    for name in ["MPI_helper", "MPI_Helper", "pthread_mutex_helper", "sem_wait", "GA_step", "flush"]
    {
        assert_eq!(classify(name, Some("solver"), false), (Program, Function), "{name}");
    }
    assert_eq!(classify("MPI_Send", Some("solver"), false), (Mpi, PointToPoint));
    assert_eq!(classify("MPI_SEND", Some("libmpi_mpifh.so.40"), false), (Mpi, Binding));
    assert_eq!(classify("MPI_Novelty", Some("libmpi.so.40"), false), (Mpi, Function));
    assert_eq!(classify("MPI_Send", Some(module::REGION), false), (User, Region));
}
