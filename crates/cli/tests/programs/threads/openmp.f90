! Thread 1 holds up thread 0 in each scenario; the lines that it prints are those of scenarios.h.
program openmp
    use omp_lib
    implicit none
    call uneven_region()
    call held_critical()
    call held_lock()
contains
    integer(8) function now_ns()
        call system_clock(now_ns)
    end function

    subroutine note(scenario, from_ns, until_ns)
        character(*), intent(in) :: scenario
        integer(8), intent(in) :: from_ns, until_ns
        print '(3a, i0, a, i0, a, i0, a)', '{"name": "', scenario, '", "thread": ', omp_get_thread_num(), &
            ', "from_ns": ', from_ns, ', "until_ns": ', until_ns, '}'
    end subroutine

    subroutine delay()
        integer, volatile :: count
        count = 0
        do while (count < 300000000)
            count = count + 1
        end do
    end subroutine

    subroutine uneven_region()
        !$omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) call delay()
        call note('uneven_region', now_ns(), 0_8)
        !$omp end parallel
    end subroutine

    subroutine held_critical()
        integer(8) :: from_ns
        logical, volatile :: is_held
        is_held = .false.
        !$omp parallel num_threads(2) private(from_ns)
        do while (omp_get_thread_num() == 0 .and. .not. is_held)
        end do
        from_ns = now_ns()
        !$omp critical
        call note('held_critical', from_ns, now_ns())
        is_held = .true.
        if (omp_get_thread_num() == 1) call delay()
        !$omp end critical
        !$omp end parallel
    end subroutine

    subroutine held_lock()
        integer(8) :: from_ns
        integer(omp_lock_kind) :: lock
        logical, volatile :: is_held
        is_held = .false.
        call omp_init_lock(lock)
        !$omp parallel num_threads(2) private(from_ns)
        do while (omp_get_thread_num() == 0 .and. .not. is_held)
        end do
        from_ns = now_ns()
        call omp_set_lock(lock)
        call note('held_lock', from_ns, now_ns())
        is_held = .true.
        if (omp_get_thread_num() == 1) call delay()
        call omp_unset_lock(lock)
        !$omp end parallel
    end subroutine
end program
