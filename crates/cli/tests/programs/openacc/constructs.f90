! Every directive that libgomp tells of, a known number of times.
program constructs
    implicit none
    integer :: cells(64), cell
    integer, volatile :: round

    cells = 0
    !$acc enter data copyin(cells) ! entered
    do round = 1, 7
        !$acc parallel loop present(cells) ! stepped
        do cell = 1, 64
            cells(cell) = cells(cell) + 1
        end do
        !$acc update self(cells) async(mod(round + 1, 2) + 3) ! fetched
    end do
    !$acc wait
    do round = 1, 2
        !$acc data copy(cells) ! scaled
        !$acc kernels ! doubled
        cells = 2 * cells
        !$acc end kernels
        !$acc end data ! left
    end do
    !$acc exit data copyout(cells) ! exited
    print '(i0)', cells(5)
end program constructs
