//! The Fortran routines, under each of the four names that compilers make of one.

mod queries;
mod strings;

use crate::abi::*;
use crate::components::{PAPI_num_cmp_hwctrs, PAPI_num_hwctrs};
use crate::events::{self, *};
use crate::machine::{devices, hardware, memory::PAPI_get_dmem_info};
use crate::options::{self, defaults::*, *};
use crate::sets::{counting::*, members::*, *};
use crate::{library::*, rates::*, regions::*, status::*, threads::*, timers::*};
use strings::{Length, assign, with_text};

type In<'a> = &'a i32;
type InOut<'a> = Option<&'a mut i32>;
type Check<'a> = &'a mut i32;
type Address<'a> = &'a mut usize;
type Values = Array<i64>;
type Str = Array<u8>;

macro_rules! routines {
    ($($name:ident $capitals:ident $parameters:tt => $body:expr;)*) => {$(
        routines!(@export concat!("papif_", stringify!($name)), $parameters, $body);
        routines!(@export concat!("papif_", stringify!($name), "_"), $parameters, $body);
        routines!(@export concat!("papif_", stringify!($name), "__"), $parameters, $body);
        routines!(@export concat!("PAPIF_", stringify!($capitals)), $parameters, $body);
    )*};
    (@export $symbol:expr, $parameters:tt, $body:expr) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            extern "C" fn routine $parameters {
                $body
            }
        };
    };
}

routines! {
    accum ACCUM(set: In, values: Values, check: Check) => *check = PAPI_accum(*set, values);
    add_event ADD_EVENT(set: In, code: In, check: Check) => *check = PAPI_add_event(*set, *code);
    add_events ADD_EVENTS(set: In, codes: Array<i32>, count: In, check: Check)
        => *check = PAPI_add_events(*set, codes, *count);
    add_named_event ADD_NAMED_EVENT(set: In, name: Str, check: Check, n: Length)
        => *check = with_text(name, n, |name| PAPI_add_named_event(*set, name));
    assign_eventset_component ASSIGN_EVENTSET_COMPONENT(set: In, component: In, check: Check)
        => *check = PAPI_assign_eventset_component(*set, *component);
    cleanup_eventset CLEANUP_EVENTSET(set: In, check: Check)
        => *check = PAPI_cleanup_eventset(*set);
    create_eventset CREATE_EVENTSET(set: InOut, check: Check) => *check = PAPI_create_eventset(set);
    destroy_eventset DESTROY_EVENTSET(set: InOut, check: Check)
        => *check = PAPI_destroy_eventset(set);
    enum_dev_type ENUM_DEV_TYPE(kinds: In, handle: &mut i32, check: Check)
        => *check = queries::next_device_kind(*kinds, handle);
    enum_event ENUM_EVENT(code: InOut, step: In, check: Check)
        => *check = PAPI_enum_event(code, *step);
    epc EPC(code: In, real_s: Out<f32>, cpu_s: Out<f32>, nominal: Out<i64>, cycles: Out<i64>,
            count: Out<i64>, rate: Out<f32>, check: Check)
        => *check = PAPI_epc(*code, real_s, cpu_s, nominal, cycles, count, rate);
    event_code_to_name EVENT_CODE_TO_NAME(code: In, name: Str, check: Check, n: Length)
        => *check = status(|| events::name(*code).map(|text| assign(name, n, text.as_bytes())));
    event_name_to_code EVENT_NAME_TO_CODE(name: Str, code: Out<i32>, check: Check, n: Length)
        => *check = with_text(name, n, |name| PAPI_event_name_to_code(name, code));
    flips_rate FLIPS_RATE(code: In, real_s: Out<f32>, cpu_s: Out<f32>, count: Out<i64>,
            rate: Out<f32>, check: Check)
        => *check = PAPI_flips_rate(*code, real_s, cpu_s, count, rate);
    flops_rate FLOPS_RATE(code: In, real_s: Out<f32>, cpu_s: Out<f32>, count: Out<i64>,
            rate: Out<f32>, check: Check)
        => *check = PAPI_flops_rate(*code, real_s, cpu_s, count, rate);
    get_clockrate GET_CLOCKRATE(mhz: &mut i32) => *mhz = hardware::info().max_mhz;
    get_dev_attr GET_DEV_ATTR(handle: In, id: In, attribute: In, number: &mut i32, text: Str,
            check: Check, n: Length)
        => *check = queries::store(devices::attribute(*handle as usize, *id, *attribute), number,
            text, n);
    get_dev_type_attr GET_DEV_TYPE_ATTR(handle: In, attribute: In, number: &mut i32, text: Str,
            check: Check, n: Length)
        => *check = queries::store(devices::kind_attribute(*handle as usize, *attribute), number,
            text, n);
    get_dmem_info GET_DMEM_INFO(info: Out<MemoryInfo>, check: Check)
        => *check = PAPI_get_dmem_info(info);
    get_domain GET_DOMAIN(set: In, domain: Out<i32>, option: In, check: Check)
        => *check = queries::option(*set, *option, [DEFDOM, DOMAIN], domain);
    get_event_info GET_EVENT_INFO(code: In, name: Str, long: Str, short: Str, terms: &mut i32,
            note: Str, _flags: In, check: Check, n1: Length, n2: Length, n3: Length, n4: Length)
        => *check = queries::event(*code, terms, [(name, n1), (long, n2), (short, n3), (note, n4)]);
    get_exe_info GET_EXE_INFO(path: Str, name: Str, text: Address, text_end: Address, data: Address,
            data_end: Address, bss: Address, bss_end: Address, check: Check, n1: Length, n2: Length)
        => *check = queries::executable([(path, n1), (name, n2)], [text, text_end, data, data_end,
            bss, bss_end]);
    get_granularity GET_GRANULARITY(set: In, granularity: Out<i32>, option: In, check: Check)
        => *check = queries::option(*set, *option, [DEFGRN, GRANUL], granularity);
    get_hardware_info GET_HARDWARE_INFO(per_node: &mut i32, nodes: &mut i32, cpus: &mut i32,
            vendor: &mut i32, vendor_name: Str, model: &mut i32, model_name: Str,
            revision: &mut f32, mhz: &mut f32, n1: Length, n2: Length)
        => queries::hardware([per_node, nodes, cpus, vendor, model], [(vendor_name, n1),
            (model_name, n2)], revision, mhz);
    get_multiplex GET_MULTIPLEX(set: In, check: Check) => *check = PAPI_get_multiplex(*set);
    get_preload GET_PRELOAD(name: Str, check: Check, n: Length)
        => { assign(name, n, b"LD_PRELOAD"); *check = OK };
    get_real_cyc GET_REAL_CYC(time: &mut i64) => *time = PAPI_get_real_cyc();
    get_real_nsec GET_REAL_NSEC(time: &mut i64) => *time = PAPI_get_real_nsec();
    get_real_usec GET_REAL_USEC(time: &mut i64) => *time = PAPI_get_real_usec();
    get_virt_cyc GET_VIRT_CYC(time: &mut i64) => *time = PAPI_get_virt_cyc();
    get_virt_usec GET_VIRT_USEC(time: &mut i64) => *time = PAPI_get_virt_usec();
    hl_read HL_READ(name: Str, check: Check, n: Length)
        => *check = with_text(name, n, |name| PAPI_hl_read(name));
    hl_region_begin HL_REGION_BEGIN(name: Str, check: Check, n: Length)
        => *check = with_text(name, n, |name| PAPI_hl_region_begin(name));
    hl_region_end HL_REGION_END(name: Str, check: Check, n: Length)
        => *check = with_text(name, n, |name| PAPI_hl_region_end(name));
    hl_stop HL_STOP(check: Check) => *check = PAPI_hl_stop();
    ipc IPC(real_s: Out<f32>, cpu_s: Out<f32>, count: Out<i64>, rate: Out<f32>, check: Check)
        => *check = PAPI_ipc(real_s, cpu_s, count, rate);
    is_initialized IS_INITIALIZED(levels: &mut i32) => *levels = PAPI_is_initialized();
    library_init LIBRARY_INIT(version: &mut i32) => *version = PAPI_library_init(*version);
    list_events LIST_EVENTS(set: In, codes: Array<i32>, count: InOut, check: Check)
        => *check = PAPI_list_events(*set, codes, count);
    lock LOCK(lock: In, check: Check) => *check = PAPI_lock(*lock);
    multiplex_init MULTIPLEX_INIT(check: Check) => *check = PAPI_multiplex_init();
    num_cmp_hwctrs num_cmp_hwctrs(component: In, count: &mut i32)
        => *count = PAPI_num_cmp_hwctrs(*component);
    num_events NUM_EVENTS(set: In, count: &mut i32) => *count = PAPI_num_events(*set);
    num_hwctrs num_hwctrs(count: &mut i32) => *count = PAPI_num_hwctrs();
    perror PERROR(prefix: Str, n: Length) => with_text(prefix, n, |prefix| PAPI_perror(prefix));
    query_event QUERY_EVENT(code: In, check: Check) => *check = PAPI_query_event(*code);
    query_named_event QUERY_NAMED_EVENT(name: Str, check: Check, n: Length)
        => *check = with_text(name, n, |name| PAPI_query_named_event(name));
    rate_stop RATE_STOP(check: Check) => *check = PAPI_rate_stop();
    read READ(set: In, values: Values, check: Check) => *check = PAPI_read(*set, values);
    read_ts READ_TS(set: In, values: Values, cycles: Out<i64>, check: Check)
        => *check = PAPI_read_ts(*set, values, cycles);
    register_thread REGISTER_THREAD(check: Check) => *check = PAPI_register_thread();
    remove_event REMOVE_EVENT(set: In, code: In, check: Check)
        => *check = PAPI_remove_event(*set, *code);
    remove_events REMOVE_EVENTS(set: In, codes: Array<i32>, count: In, check: Check)
        => *check = PAPI_remove_events(*set, codes, *count);
    remove_named_event REMOVE_NAMED_EVENT(set: In, name: Str, check: Check, n: Length)
        => *check = with_text(name, n, |name| PAPI_remove_named_event(*set, name));
    reset RESET(set: In, check: Check) => *check = PAPI_reset(*set);
    set_cmp_domain SET_CMP_DOMAIN(domain: In, component: In, check: Check)
        => *check = PAPI_set_cmp_domain(*domain, *component);
    set_cmp_granularity SET_CMP_GRANULARITY(granularity: In, component: In, check: Check)
        => *check = PAPI_set_cmp_granularity(*granularity, *component);
    set_debug SET_DEBUG(level: In, check: Check) => *check = PAPI_set_debug(*level);
    set_domain SET_DOMAIN(domain: In, check: Check) => *check = PAPI_set_domain(*domain);
    set_event_domain SET_EVENT_DOMAIN(set: In, domain: In, check: Check)
        => *check = status(|| options::set_domain(*set, *domain));
    set_granularity SET_GRANULARITY(granularity: In, check: Check)
        => *check = PAPI_set_granularity(*granularity);
    set_inherit SET_INHERIT(inherit: In, check: Check)
        => { set_inherit(*inherit != INHERIT_NONE); *check = OK };
    set_multiplex SET_MULTIPLEX(set: In, check: Check) => *check = PAPI_set_multiplex(*set);
    shutdown SHUTDOWN() => PAPI_shutdown();
    start START(set: In, check: Check) => *check = PAPI_start(*set);
    state STATE(set: In, state: Out<i32>, check: Check) => *check = PAPI_state(*set, state);
    stop STOP(set: In, values: Values, check: Check) => *check = PAPI_stop(*set, values);
    thread_id THREAD_ID(id: &mut libc::c_ulong) => *id = PAPI_thread_id();
    thread_init THREAD_INIT(identify: Option<Identify>, check: Check)
        => *check = PAPI_thread_init(identify);
    unlock unlock(lock: In, check: Check) => *check = PAPI_unlock(*lock);
    unregister_thread UNREGISTER_THREAD(check: Check) => *check = PAPI_unregister_thread();
    // PAPI exports this misspelling, and three of the other names above without capitals.
    unregster_thread UNREGSTER_THREAD(check: Check) => *check = PAPI_unregister_thread();
    write WRITE(set: In, values: Values, check: Check) => *check = PAPI_write(*set, values);
}
