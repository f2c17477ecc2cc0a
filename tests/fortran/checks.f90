! What the tests share: a connection, assertions, and the reference cases' files.
module checks
    use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, sp => real32, dp => real64
    use gridd
    implicit none

    type(gridd_connection) :: g
    integer :: stat
    character(1024) :: errmsg

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop "not so: "//what
    end subroutine

    ! Of the last call that was given stat and errmsg.
    subroutine check_refused(status, words)
        integer, intent(in) :: status
        character(*), intent(in) :: words
        call check(stat == status, "the status is "//gridd_status_name(status)//", not "//gridd_status_name(stat))
        call check(index(errmsg, words) > 0, "'"//words//"' is in: "//trim(errmsg))
    end subroutine

    subroutine check_no_arrays_left()
        character(:), allocatable :: json
        call gridd_wait(g)
        call gridd_query(g, "status", json)
        call check(index(json, '"arrays":0,"jobs_done"') > 0, "all is freed: "//json)
    end subroutine

    ! A unit at the first element of a .npy file under the folder that the command line names.
    integer function opened(file) result(unit)
        character(*), intent(in) :: file
        character(4096) :: cases
        integer(int16) :: header_bytes
        integer(int8) :: last_of_header
        call get_command_argument(1, cases)
        open (newunit=unit, file=trim(cases)//"/"//file, access="stream", action="read", status="old")
        read (unit, pos=9) header_bytes
        read (unit, pos=10 + header_bytes) last_of_header
    end function
end module
