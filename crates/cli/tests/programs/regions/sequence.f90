include 'skewline.f90'

program sequence
    use skewline
    implicit none
    type(skewline_counter) :: residual, moved
    character(20) :: padded = 'inner'
    integer :: step

    call skewline_name_thread('a name of more than fifteen bytes')
    residual = skewline_define_counter('residual', '', 'solver', 0)
    moved = skewline_define_counter('moved', 'B', '', &
                                    SKEWLINE_INT64 + SKEWLINE_ACCUMULATED + SKEWLINE_SINCE_LAST)
    call skewline_begin('outer')
    do step = 1, 3
        call skewline_begin(padded)
        call skewline_record(residual, 1.0/2**step)
        call skewline_record(moved, 10*step - 15)
        call skewline_end('inner')
    end do
    call skewline_pause()
    call skewline_begin('unseen')
    call skewline_mark('unseen')
    call skewline_record(moved, 1000)
    call skewline_end('unseen')
    call skewline_resume()
    call skewline_mark('done')
    call skewline_end('outer')
end program
