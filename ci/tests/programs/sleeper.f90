! Prints the seconds that a sleep of 20 ms takes by MPI_Wtime, system_clock and date_and_time.
program sleeper
  use iso_c_binding
  use mpi_f08
  implicit none
  double precision :: before(3)

  interface
    subroutine usleep(microseconds) bind(c)
      import c_int
      integer(c_int), value :: microseconds
    end subroutine usleep
  end interface

  call MPI_Init()
  before = readings()
  call usleep(20000)
  print *, modulo(readings() - before, 60d0)
  call MPI_Finalize()

contains

  function readings()
    double precision :: readings(3)
    integer(8) :: count, rate
    integer :: date(8)

    call system_clock(count, rate)
    call date_and_time(values=date)
    readings = [MPI_Wtime(), dble(count) / dble(rate), date(7) + date(8) / 1d3]
  end function readings
end program sleeper
