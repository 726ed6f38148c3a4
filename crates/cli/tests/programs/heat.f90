! A module procedure and an external one.
module grid
  implicit none
contains
  subroutine relax(cell)
    real, intent(inout) :: cell
    cell = cell / 2 + 1
  end subroutine relax
end module grid

subroutine sweep(cell)
  use grid
  implicit none
  real, intent(inout) :: cell
  integer :: i
  do i = 1, 4
    call relax(cell)
  end do
end subroutine sweep

program heat
  implicit none
  real :: cell = 0
  integer :: i
  do i = 1, 10
    call sweep(cell)
  end do
  print *, cell
end program heat
