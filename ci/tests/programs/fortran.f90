! A ring exchange and a reduction from Fortran.
program ring
  use mpi_f08
  implicit none
  integer, parameter :: n = 50000
  double precision :: field(n), total(n)
  integer :: rank, ranks, previous, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  previous = modulo(rank - 1, ranks)
  field = [(dble(rank + i), i = 1, n)]
  call MPI_Sendrecv_replace(field, n, MPI_DOUBLE_PRECISION, modulo(rank + 1, ranks), 0, previous, &
                            0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  if (any(nint(field) /= [(previous + i, i = 1, n)])) error stop "wrong ring"
  call MPI_Allreduce(field, total, n, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  if (any(nint(total) /= [(ranks * (ranks - 1) / 2 + ranks * i, i = 1, n)])) error stop "wrong sum"
  if (rank == 0) print "(a)", "passed"
  call MPI_Finalize()
end program ring
