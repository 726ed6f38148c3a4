module grid
  integer, volatile :: sink
contains
  subroutine sweep(n)
    sink = sink + n
  end subroutine
end module

subroutine solve(n)
  use grid
  call sweep(n)
  call row()
contains
  subroutine row()
    sink = sink * n
  end subroutine
end subroutine

program heat
  use grid
  call solve(command_argument_count())
  print *, sink
end program
