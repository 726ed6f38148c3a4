! As traffic.c, but an array has 6 rows of 8 elements, of which each rank holds 4 columns.
#define NOTED(first_has, second_has, operation) call operation; call note(__LINE__, first_has, second_has)
program traffic
    implicit none
#include "mafdecls.fh"
#include "global.fh"
    integer :: arrays(50), index, turn, ticket, values
    integer(4) :: error
    double precision :: buffer(6, 8), eigenvalues(6)
    character(32) :: name

    call mpi_init(error)
    call ga_initialize()
    if (.not. ma_init(MT_DBL, 100000, 100000)) error stop
    buffer = 0
    do index = 1, 50
        write (name, '(a, i0)') 'array ', index
        if (.not. nga_create_irreg(MT_DBL, 2, [6, 8], name, [1, 1, 5], [1, 2], arrays(index))) error stop
    end do
    do index = 1, 50
        write (name, '(a, i0)') 'array ', index
        associate (a => arrays(index))
            do turn = 1, index
                NOTED(12, 4, ga_get(a, 3, 6, 2, 5, buffer, 6))
            end do
            NOTED(12, 4, nga_put(a, [3, 2], [6, 5], buffer, [6]))
            NOTED(0, 6, ga_acc(a, 1, 6, 8, 8, buffer, 6, 1d0))
            NOTED(12, 4, ga_nbget(a, 3, 6, 2, 5, buffer, 6, ticket))
            call ga_nbwait(ticket)
            NOTED(12, 4, nga_nbacc(a, [3, 2], [6, 5], buffer, [6], 1d0, ticket))
            call nga_nbwait(ticket)
            NOTED(2, 2, nga_strided_get(a, [3, 2], [6, 5], [2, 3], buffer, [6]))
            NOTED(2, 1, ga_scatter(a, buffer, [1, 6, 2], [1, 4, 7], 3))
            NOTED(2, 1, nga_gather(a, buffer, [1, 1, 6, 4, 2, 7], 3))
        end associate
    end do
    call ga_dgop(1, buffer, 5, '+')
    call ga_sync()

    ! The solver gets and puts for itself, through the same functions.
    name = 'matrix'
    if (.not. ga_create(MT_DBL, 6, 6, name, 0, 0, arrays(1))) error stop
    if (.not. ga_duplicate(arrays(1), values, 'vectors')) error stop
    call ga_zero(arrays(1))
    call ga_diag_std_seq(arrays(1), values, eigenvalues)
    call ga_terminate()
    call mpi_finalize(error)
contains
    subroutine note(line, first_has, second_has)
        integer, intent(in) :: line, first_has, second_has
        print '(3a, i0, a, i0, a, i0, a)', '{"name": "', trim(name), '", "line": ', line, ', "bytes": ', &
            8 * (first_has + second_has), ', "local_bytes": ', &
            8 * merge(first_has, second_has, ga_nodeid() == 0), '}'
        flush (6)
    end subroutine
end program
