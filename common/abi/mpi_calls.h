/* The MPI calls that the clock library wraps, times and traces: all that communicate. A call that
 * is not listed, such as MPI_Pack or MPI_Comm_rank, counts as the program's own computation. */
#pragma once

typedef enum {
    LB_CALL_PLAIN = 0,
    LB_CALL_SHARES = 1, /* It may read and write memory that other ranks or threads wait on. */
    LB_CALL_POLLS = 2,  /* Programs call it in a loop until something has happened. */
    LB_CALL_POLLS_SHARED = LB_CALL_POLLS | LB_CALL_SHARES,
    LB_CALL_BEGINS = 4,
    LB_CALL_ENDS = 8,
} lb_mpi_call_kind;

// clang-format off
#define LB_MPI_CALLS(X) \
    X(Init, BEGINS) X(Init_thread, BEGINS) X(Finalize, ENDS) \
    /* Point to point */ \
    X(Send, PLAIN) X(Bsend, PLAIN) X(Rsend, PLAIN) X(Ssend, PLAIN) X(Isend, PLAIN) \
    X(Ibsend, PLAIN) X(Irsend, PLAIN) X(Issend, PLAIN) X(Recv, PLAIN) X(Irecv, PLAIN) \
    X(Mrecv, PLAIN) X(Imrecv, PLAIN) X(Sendrecv, PLAIN) X(Sendrecv_replace, PLAIN) \
    X(Probe, PLAIN) X(Iprobe, POLLS) X(Mprobe, PLAIN) X(Improbe, POLLS) X(Send_init, PLAIN) \
    X(Bsend_init, PLAIN) X(Rsend_init, PLAIN) X(Ssend_init, PLAIN) X(Recv_init, PLAIN) \
    X(Start, PLAIN) X(Startall, PLAIN) X(Buffer_detach, PLAIN) \
    /* Requests */ \
    X(Wait, PLAIN) X(Waitall, PLAIN) X(Waitany, PLAIN) X(Waitsome, PLAIN) X(Test, POLLS) \
    X(Testall, POLLS) X(Testany, POLLS) X(Testsome, POLLS) X(Cancel, SHARES) \
    X(Request_free, PLAIN) X(Request_get_status, POLLS) \
    /* Collectives */ \
    X(Allgather, PLAIN) X(Allgatherv, PLAIN) X(Allreduce, PLAIN) X(Alltoall, PLAIN) \
    X(Alltoallv, PLAIN) X(Alltoallw, PLAIN) X(Barrier, PLAIN) X(Bcast, PLAIN) X(Exscan, PLAIN) \
    X(Gather, PLAIN) X(Gatherv, PLAIN) X(Reduce, PLAIN) X(Reduce_scatter, PLAIN) \
    X(Reduce_scatter_block, PLAIN) X(Scan, PLAIN) X(Scatter, PLAIN) X(Scatterv, PLAIN) \
    X(Neighbor_allgather, PLAIN) X(Neighbor_allgatherv, PLAIN) X(Neighbor_alltoall, PLAIN) \
    X(Neighbor_alltoallv, PLAIN) X(Neighbor_alltoallw, PLAIN) X(Iallgather, PLAIN) \
    X(Iallgatherv, PLAIN) X(Iallreduce, PLAIN) X(Ialltoall, PLAIN) X(Ialltoallv, PLAIN) \
    X(Ialltoallw, PLAIN) X(Ibarrier, PLAIN) X(Ibcast, PLAIN) X(Iexscan, PLAIN) X(Igather, PLAIN) \
    X(Igatherv, PLAIN) X(Ireduce, PLAIN) X(Ireduce_scatter, PLAIN) \
    X(Ireduce_scatter_block, PLAIN) X(Iscan, PLAIN) X(Iscatter, PLAIN) X(Iscatterv, PLAIN) \
    X(Ineighbor_allgather, PLAIN) X(Ineighbor_allgatherv, PLAIN) X(Ineighbor_alltoall, PLAIN) \
    X(Ineighbor_alltoallv, PLAIN) X(Ineighbor_alltoallw, PLAIN) \
    /* Communicators and processes */ \
    X(Comm_create, PLAIN) X(Comm_create_group, PLAIN) X(Comm_dup, PLAIN) \
    X(Comm_dup_with_info, PLAIN) X(Comm_idup, PLAIN) X(Comm_free, PLAIN) X(Comm_split, PLAIN) \
    X(Comm_split_type, PLAIN) X(Cart_create, PLAIN) X(Cart_sub, PLAIN) X(Graph_create, PLAIN) \
    X(Dist_graph_create, PLAIN) X(Dist_graph_create_adjacent, PLAIN) X(Intercomm_create, PLAIN) \
    X(Intercomm_merge, PLAIN) X(Comm_accept, PLAIN) X(Comm_connect, PLAIN) \
    X(Comm_disconnect, PLAIN) X(Comm_join, PLAIN) X(Comm_spawn, PLAIN) \
    X(Comm_spawn_multiple, PLAIN) X(Open_port, PLAIN) X(Close_port, PLAIN) \
    X(Publish_name, PLAIN) X(Unpublish_name, PLAIN) X(Lookup_name, PLAIN) X(Abort, PLAIN) \
    /* Files */ \
    X(File_open, PLAIN) X(File_close, PLAIN) X(File_sync, PLAIN) X(File_set_view, PLAIN) \
    X(File_set_size, PLAIN) X(File_set_atomicity, PLAIN) X(File_preallocate, PLAIN) \
    X(File_seek_shared, PLAIN) X(File_read_all, PLAIN) X(File_read_at_all, PLAIN) \
    X(File_read_ordered, PLAIN) X(File_read_shared, PLAIN) X(File_read_all_begin, PLAIN) \
    X(File_read_all_end, PLAIN) X(File_read_at_all_begin, PLAIN) X(File_read_at_all_end, PLAIN) \
    X(File_read_ordered_begin, PLAIN) X(File_read_ordered_end, PLAIN) X(File_write_all, PLAIN) \
    X(File_write_at_all, PLAIN) X(File_write_ordered, PLAIN) X(File_write_shared, PLAIN) \
    X(File_write_all_begin, PLAIN) X(File_write_all_end, PLAIN) \
    X(File_write_at_all_begin, PLAIN) X(File_write_at_all_end, PLAIN) \
    X(File_write_ordered_begin, PLAIN) X(File_write_ordered_end, PLAIN) \
    X(File_iread_all, PLAIN) X(File_iread_at_all, PLAIN) X(File_iwrite_all, PLAIN) \
    X(File_iwrite_at_all, PLAIN) \
    /* Windows */ \
    X(Put, SHARES) X(Get, SHARES) X(Accumulate, SHARES) X(Get_accumulate, SHARES) \
    X(Fetch_and_op, SHARES) X(Compare_and_swap, SHARES) X(Rput, SHARES) X(Rget, SHARES) \
    X(Raccumulate, SHARES) X(Rget_accumulate, SHARES) X(Win_create, SHARES) \
    X(Win_create_dynamic, SHARES) X(Win_allocate, SHARES) X(Win_allocate_shared, SHARES) \
    X(Win_free, SHARES) X(Win_fence, SHARES) X(Win_post, SHARES) X(Win_start, SHARES) \
    X(Win_complete, SHARES) X(Win_wait, SHARES) X(Win_test, POLLS_SHARED) X(Win_lock, SHARES) \
    X(Win_lock_all, SHARES) X(Win_unlock, SHARES) X(Win_unlock_all, SHARES) X(Win_flush, SHARES) \
    X(Win_flush_all, SHARES) X(Win_flush_local, SHARES) X(Win_flush_local_all, SHARES) \
    X(Win_sync, POLLS_SHARED) \
    /* MPI 4 */ \
    X(Session_init, BEGINS) X(Session_finalize, ENDS) X(Session_get_num_psets, PLAIN) \
    X(Session_get_nth_pset, PLAIN) X(Session_get_pset_info, PLAIN) \
    X(Group_from_session_pset, PLAIN) X(Comm_create_from_group, PLAIN) \
    X(Intercomm_create_from_groups, PLAIN) X(Comm_idup_with_info, PLAIN) X(Isendrecv, PLAIN) \
    X(Isendrecv_replace, PLAIN) X(Psend_init, PLAIN) X(Precv_init, PLAIN) X(Pready, PLAIN) \
    X(Pready_range, PLAIN) X(Pready_list, PLAIN) X(Parrived, POLLS) X(Allgather_init, PLAIN) \
    X(Allgatherv_init, PLAIN) X(Allreduce_init, PLAIN) X(Alltoall_init, PLAIN) \
    X(Alltoallv_init, PLAIN) X(Alltoallw_init, PLAIN) X(Barrier_init, PLAIN) X(Bcast_init, PLAIN) \
    X(Exscan_init, PLAIN) X(Gather_init, PLAIN) X(Gatherv_init, PLAIN) X(Reduce_init, PLAIN) \
    X(Reduce_scatter_init, PLAIN) X(Reduce_scatter_block_init, PLAIN) X(Scan_init, PLAIN) \
    X(Scatter_init, PLAIN) X(Scatterv_init, PLAIN) X(Neighbor_allgather_init, PLAIN) \
    X(Neighbor_allgatherv_init, PLAIN) X(Neighbor_alltoall_init, PLAIN) \
    X(Neighbor_alltoallv_init, PLAIN) X(Neighbor_alltoallw_init, PLAIN)
// clang-format on

#define LB_MPI_CALL_VALUE(name, kind) LB_MPI_##name,
typedef enum {
    LB_MPI_CALLS(LB_MPI_CALL_VALUE) LB_MPI_CALL_COUNT
} lb_mpi_call;

/* "MPI_Send", for a call below LB_MPI_CALL_COUNT. */
static inline const char *lb_mpi_call_name(lb_mpi_call call)
{
#define LB_MPI_CALL_NAME(name, kind) "MPI_" #name,
    static const char *const names[] = {LB_MPI_CALLS(LB_MPI_CALL_NAME)};
    return names[call];
}

static inline lb_mpi_call_kind lb_mpi_call_kind_of(lb_mpi_call call)
{
#define LB_MPI_CALL_KIND(name, kind) LB_CALL_##kind,
    static const lb_mpi_call_kind kinds[] = {LB_MPI_CALLS(LB_MPI_CALL_KIND)};
    return call < LB_MPI_CALL_COUNT ? kinds[call] : LB_CALL_PLAIN;
}
