! `ring.c` in the binding that HEADER or MODULE selects, or else in mpi_f08.
program ring
#if defined(MODULE)
    use mpi
#elif !defined(HEADER)
    use mpi_f08
#endif
    implicit none
#if defined(HEADER)
    include 'mpif.h'
#endif
    integer :: rank, ranks, round, total, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    do round = 1, 3
        call exchange()
    end do
    total = 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    if (total /= ranks) error stop
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call MPI_Finalize(error)
contains
    subroutine exchange()
        integer :: sent(10)
        integer, volatile :: received(10)
#if defined(HEADER) || defined(MODULE)
        integer :: request
#else
        type(MPI_Request) :: request
#endif
        sent = rank
        call MPI_Irecv(received, 10, MPI_INTEGER, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, request, error)
        call MPI_Send(sent, 10, MPI_INTEGER, mod(rank + 1, ranks), 7, MPI_COMM_WORLD, error)
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
        if (received(1) /= mod(rank + ranks - 1, ranks)) error stop
    end subroutine
end program
