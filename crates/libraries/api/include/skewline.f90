! Regions, markers and counters for Fortran programs that Skewline measures; skewline.h describes
! the calls. Compile this file with the program, or put `include 'skewline.f90'` at the top of one
! of its free-form files. Trailing blanks are not part of a name. MIT OR Apache-2.0.
module skewline
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: skewline_begin, skewline_end, skewline_mark, skewline_name_thread
    public :: skewline_pause, skewline_resume, skewline_define_counter, skewline_record

    ! A counter's flags are the sum of one from each group. The first of each is the default.
    integer, parameter, public :: SKEWLINE_DOUBLE = 0, SKEWLINE_INT64 = 1
    integer, parameter, public :: SKEWLINE_ABSOLUTE = 0, SKEWLINE_ACCUMULATED = 4
    integer, parameter, public :: SKEWLINE_POINT = 0, SKEWLINE_FROM_START = 16, &
                                  SKEWLINE_SINCE_LAST = 32, SKEWLINE_UNTIL_NEXT = 48

    type, public :: skewline_counter
        private
        integer(c_int32_t) :: id = 0
    end type

    interface skewline_record
        module procedure record_float, record_double, record_int32, record_int64
    end interface

    ! Places in the runtime's table.
    integer, parameter :: BEGIN_AT = 1, END_AT = 2, MARK_AT = 3, NAME_THREAD_AT = 4, &
                          PAUSE_AT = 5, COUNTER_AT = 6, RECORD_AT = 7

    ! The table's address, 0 without a runtime, or 1 until that is known. Threads that look it up
    ! at once store the same word.
    integer(c_intptr_t), volatile, save :: state = 1

    interface
        function dlsym(library, name) bind(c, name='dlsym')
            import :: c_ptr, c_char
            type(c_ptr), value :: library
            character(kind=c_char), intent(in) :: name(*)
            type(c_ptr) :: dlsym
        end function

        function dlerror() bind(c, name='dlerror')
            import :: c_ptr
            type(c_ptr) :: dlerror
        end function
    end interface

    abstract interface
        subroutine takes_text(text, length) bind(c)
            import :: c_char, c_size_t
            character(kind=c_char), intent(in) :: text(*)
            integer(c_size_t), value :: length
        end subroutine

        subroutine takes_switch(switch) bind(c)
            import :: c_int
            integer(c_int), value :: switch
        end subroutine

        function defines(name, name_length, unit, unit_length, group, group_length, flags) bind(c)
            import :: c_char, c_size_t, c_int32_t
            character(kind=c_char), intent(in) :: name(*), unit(*), group(*)
            integer(c_size_t), value :: name_length, unit_length, group_length
            integer(c_int32_t), value :: flags
            integer(c_int32_t) :: defines
        end function

        subroutine takes_value(counter, given, bits) bind(c)
            import :: c_int32_t, c_int64_t
            integer(c_int32_t), value :: counter, given
            integer(c_int64_t), value :: bits
        end subroutine
    end interface

contains

    ! Everything here is recursive, so that no compiler shares its variables between threads.
    recursive logical function is_measured()
        type(c_ptr) :: found
        if (state == 1) then
            found = dlsym(c_null_ptr, 'skewline_api_1'//c_null_char)
            state = transfer(found, 0_c_intptr_t)
            if (.not. c_associated(found)) found = dlerror()
        end if
        is_measured = state /= 0
    end function

    recursive type(c_funptr) function function_at(place)
        integer, intent(in) :: place
        type(c_funptr), pointer :: table(:)
        call c_f_pointer(transfer(state, c_null_ptr), table, [RECORD_AT])
        function_at = table(place)
    end function

    recursive subroutine pass_text(place, text)
        integer, intent(in) :: place
        character(*), intent(in) :: text
        procedure(takes_text), pointer :: runtime
        if (.not. is_measured()) return
        call c_f_procpointer(function_at(place), runtime)
        call runtime(text, len_trim(text, c_size_t))
    end subroutine

    recursive subroutine set_paused(switch)
        integer(c_int), intent(in) :: switch
        procedure(takes_switch), pointer :: runtime
        if (.not. is_measured()) return
        call c_f_procpointer(function_at(PAUSE_AT), runtime)
        call runtime(switch)
    end subroutine

    recursive subroutine pass_value(counter, given, bits)
        type(skewline_counter), intent(in) :: counter
        integer, intent(in) :: given
        integer(c_int64_t), intent(in) :: bits
        procedure(takes_value), pointer :: runtime
        if (.not. is_measured()) return
        call c_f_procpointer(function_at(RECORD_AT), runtime)
        call runtime(counter%id, int(given, c_int32_t), bits)
    end subroutine

    recursive subroutine skewline_begin(name)
        character(*), intent(in) :: name
        if (state /= 0) call pass_text(BEGIN_AT, name)
    end subroutine

    recursive subroutine skewline_end(name)
        character(*), intent(in) :: name
        if (state /= 0) call pass_text(END_AT, name)
    end subroutine

    recursive subroutine skewline_mark(name)
        character(*), intent(in) :: name
        if (state /= 0) call pass_text(MARK_AT, name)
    end subroutine

    recursive subroutine skewline_name_thread(name)
        character(*), intent(in) :: name
        call pass_text(NAME_THREAD_AT, name)
    end subroutine

    recursive subroutine skewline_pause()
        call set_paused(1_c_int)
    end subroutine

    recursive subroutine skewline_resume()
        call set_paused(0_c_int)
    end subroutine

    recursive type(skewline_counter) function skewline_define_counter(name, unit, group, flags) &
        result(counter)
        character(*), intent(in) :: name, unit, group
        integer, intent(in) :: flags
        procedure(defines), pointer :: runtime
        counter%id = 0
        if (.not. is_measured()) return
        call c_f_procpointer(function_at(COUNTER_AT), runtime)
        counter%id = runtime(name, len_trim(name, c_size_t), unit, len_trim(unit, c_size_t), &
                             group, len_trim(group, c_size_t), int(flags, c_int32_t))
    end function

    recursive subroutine record_float(counter, value)
        type(skewline_counter), intent(in) :: counter
        real(c_float), intent(in) :: value
        call record_double(counter, real(value, c_double))
    end subroutine

    recursive subroutine record_double(counter, value)
        type(skewline_counter), intent(in) :: counter
        real(c_double), intent(in) :: value
        call pass_value(counter, SKEWLINE_DOUBLE, transfer(value, 0_c_int64_t))
    end subroutine

    recursive subroutine record_int32(counter, value)
        type(skewline_counter), intent(in) :: counter
        integer(c_int32_t), intent(in) :: value
        call pass_value(counter, SKEWLINE_INT64, int(value, c_int64_t))
    end subroutine

    recursive subroutine record_int64(counter, value)
        type(skewline_counter), intent(in) :: counter
        integer(c_int64_t), intent(in) :: value
        call pass_value(counter, SKEWLINE_INT64, value)
    end subroutine

end module
