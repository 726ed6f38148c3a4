! Writes an array to a file and reads it back.
program records
  implicit none
  real(8), save :: values(100000) = 1
  integer :: file
  open (newunit=file, file='data', form='unformatted', access='stream')
  write (file) values
  close (file)
  open (newunit=file, file='data', form='unformatted', access='stream')
  read (file) values
  close (file)
  print '(a,i0)', 'got ', nint(sum(values))
end program records
