! The first two loops of kernels.c.
module fields
    implicit none
    integer, parameter :: size = 1024
    real(8) :: x(size), y(size)
contains
    subroutine scale_all(factor)
        real(8), intent(in) :: factor
        integer :: i
        do i = 1, size ! vector
            y(i) = y(i) * factor + x(i)
        end do
    end subroutine

    subroutine carry()
        integer :: i
        do i = 2, size ! scalar
            y(i) = y(i - 1) * 0.5d0 + x(i)
        end do
    end subroutine
end module

program kernels
    use fields
    implicit none
    integer :: step, round
    x = 1
    y = 0
    do step = 1, 100000 ! steps
        do round = 1, 8
            call scale_all(0.5d0 / round)
        end do
        call carry()
    end do
    if (y(2) < 0) stop 1
end program
