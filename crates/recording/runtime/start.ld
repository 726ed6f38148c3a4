/* Puts together the code and the variables that a process uses while its recording is deferred.
   Most of what the runtime costs a short process is the pages that it touches. What a pattern misses
   stays where it would have been, and only costs a few microseconds. */

SECTIONS {
    .text.start : {
        *crtbeginS.o(.text)
        *(.text*skewline_runtime5start*)
        *(.text*skewline_runtime8deferral*)
        *(.text*skewline_runtime6follow4exit*)
        *(.text*skewline_runtime6follow11environment11Environment*)
        *(.text*skewline_runtime6follow11environment8remember*)
        *(.text*skewline_runtime10interrupts7install*)
        *(.text*skewline_runtime10interrupts6stacks*)
        *(.text*unwinder14before_iterate* .text*dl_iterate_phdr .text*__libc_start_main)
        *(.text*_ZN4core3ops8function6FnOnce9call_once*)
        *(.text*core3str8converts9from_utf8* .text*CStr20from_bytes_until_nul* .text*CharSearcher*)
        *(.text*skewline_format5chunk4hash* .text*skewline_format5files18is_wrapper_library*)
        *(.text*skewline_format8programs* .text*skewline_format..wire..Field*)
        *(.text*_ZN12skewline_sys4weak* .text*_ZN12skewline_sys5glibc* .text*_ZN12skewline_sys4text*)
        *(.text*_ZN12skewline_sys7exports* .text*_ZN12skewline_sys6symbol4Next*)
        *(.text*_ZN12skewline_sys7process* .text*_ZN12skewline_sys5clock7read_ns*)
        *(.text*_ZN12skewline_sys7seccomp5learn* .text*skewline_sys*core..ops..drop..Drop*)
        *(.text*skewline_recorder5notes* .text*Thread*7prepare* .text*Thread*15has_inheritance*)
    }
} INSERT AFTER .text;

SECTIONS {
    .data.start : {
        *crtbeginS.o(.bss)
        *(.bss*skewline_runtime5start* .data*skewline_runtime8deferral5STATE*)
        *(.bss*environment4OURS* .data*environment4OURS* .bss*skewline_sys6memory4keep*)
        *(.bss*interrupts*THEIR_* .bss*interrupts*IS_* .bss*interrupts6stacks*HAS_*)
        *(.bss*sandbox11IS_WATCHING* .bss*seccomp5KNOWN* .bss*process7STARTER*)
        *(.data*unwinder7ITERATE* .data*real4next11__sigaction* .data*life7END_KEY*)
    }
} INSERT BEFORE .data;
