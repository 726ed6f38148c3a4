! Counts page faults, and calls the routines that take strings after many other arguments.
module constants
    implicit none
    include 'f90papi.h'
end module

program faults
    implicit none
    call count_faults
    call describe
end program

subroutine count_faults
    use constants
    implicit none
    integer :: check, set, codes(1), count
    integer(8) :: values(1)
    integer, allocatable, volatile :: fresh(:)
    character(PAPI_MAX_STR_LEN) :: name

    check = PAPI_VER_CURRENT
    call PAPIF_library_init(check)
    set = PAPI_NULL
    call PAPIF_create_eventset(set, check)
    name = 'perf::PAGE-FAULTS'
    call PAPIF_add_named_event(set, name, check)
    call PAPIF_start(set, check)
    allocate(fresh(20000000))
    fresh = 1
    call PAPIF_stop(set, values, check)
    if (check /= PAPI_OK .or. values(1) < 30) error stop 'faults'
    count = 1
    call PAPIF_list_events(set, codes, count, check)
    name = repeat('x', len(name))
    call PAPIF_event_code_to_name(codes(1), name, check)
    write(*, '(a,1x)', advance='no') trim(name)
end subroutine

subroutine describe
    use constants
    implicit none
    integer :: check, handle, threads
    integer(8) :: at(6)
    character(PAPI_MAX_STR_LEN) :: path, name

    call PAPIF_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, handle, check)
    call PAPIF_get_dev_attr(handle, 0, PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT, threads, name, check)
    if (check /= PAPI_OK .or. threads < 1) error stop 'devices'
    call PAPIF_get_exe_info(path, name, at(1), at(2), at(3), at(4), at(5), at(6), check)
    if (check /= PAPI_OK .or. at(1) >= at(2) .or. at(2) > at(3)) error stop 'executable'
    write(*, '(a)') trim(name)
end subroutine
