! Rank 1 sends to a rank that does not exist.
program invalid_rank
  use mpi_f08
  implicit none
  integer :: rank, peer

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  peer = 9
  if (rank == 1) call MPI_Send(rank, 1, MPI_INTEGER, peer, 0, MPI_COMM_WORLD) ! nowhere
  call MPI_Finalize()
end program invalid_rank
