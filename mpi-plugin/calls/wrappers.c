/* Tells the clock library when a thread is inside MPI, where only real work is charged.
 *
 * Each call that communicates is wrapped under both its names, since the Fortran bindings and
 * users' own profiling layers call PMPI. A call that is not listed, such as MPI_Pack, counts as the
 * program's own computation. The wrappers know no MPI's types. */
#include <string.h>

#include "clock/preload/libraries.h"
#include "clock/preload/next.h"

typedef enum {
    PLAIN,
    SHARES, /* It may read and write memory that other ranks or threads wait on. */
    BEGINS,
    ENDS
} call_kind;

bool lb_is_mpi_launcher(const char *name)
{
    return strcmp(name, "orterun") == 0 || strcmp(name, "orted") == 0;
}

static inline call_kind enter(const char *name, call_kind kind)
{
    lb_enter_library(name);
    if (kind == SHARES)
        lb_virtual_time_functions.take_turn();
    if (kind >= BEGINS && lb_self.library_depth == 1)
        lb_set_launching(true, kind == BEGINS);
    return kind;
}

/* Also when an error handler throws. */
static inline void leave(const call_kind *kind)
{
    if (*kind >= BEGINS && lb_self.library_depth == 1)
        lb_set_launching(false, false);
    if (*kind == SHARES)
        lb_virtual_time_functions.wake_neighbours();
    lb_leave_library();
}

#define WRAP(symbol, name, kind)                                                                   \
    LB_EXPORTED int symbol(LB_ANY_PARAMETERS);                                                     \
    int symbol(LB_ANY_PARAMETERS)                                                                  \
    {                                                                                              \
        call_kind entered __attribute__((cleanup(leave), unused)) = enter("MPI_" #name, kind);     \
        return LB_NEXT(symbol)(LB_ANY_ARGUMENTS);                                                  \
    }
#define WRAP_BOTH(name, kind) WRAP(MPI_##name, name, kind) WRAP(PMPI_##name, name, kind)
#define CALL(name) WRAP_BOTH(name, PLAIN)
#define SHARING_CALL(name) WRAP_BOTH(name, SHARES)

// clang-format off
WRAP_BOTH(Init, BEGINS) WRAP_BOTH(Init_thread, BEGINS) WRAP_BOTH(Finalize, ENDS)

/* Point to point */
CALL(Send) CALL(Bsend) CALL(Rsend) CALL(Ssend) CALL(Isend) CALL(Ibsend) CALL(Irsend) CALL(Issend)
CALL(Recv) CALL(Irecv) CALL(Mrecv) CALL(Imrecv) CALL(Sendrecv) CALL(Sendrecv_replace) CALL(Probe)
CALL(Iprobe) CALL(Mprobe) CALL(Improbe) CALL(Send_init) CALL(Bsend_init) CALL(Rsend_init)
CALL(Ssend_init) CALL(Recv_init) CALL(Start) CALL(Startall) CALL(Buffer_detach)

/* Requests */
CALL(Wait) CALL(Waitall) CALL(Waitany) CALL(Waitsome) CALL(Test) CALL(Testall) CALL(Testany)
CALL(Testsome) SHARING_CALL(Cancel) CALL(Request_free) CALL(Request_get_status)

/* Collectives */
CALL(Allgather) CALL(Allgatherv) CALL(Allreduce) CALL(Alltoall) CALL(Alltoallv) CALL(Alltoallw)
CALL(Barrier) CALL(Bcast) CALL(Exscan) CALL(Gather) CALL(Gatherv) CALL(Reduce) CALL(Reduce_scatter)
CALL(Reduce_scatter_block) CALL(Scan) CALL(Scatter) CALL(Scatterv) CALL(Neighbor_allgather)
CALL(Neighbor_allgatherv) CALL(Neighbor_alltoall) CALL(Neighbor_alltoallv) CALL(Neighbor_alltoallw)
CALL(Iallgather) CALL(Iallgatherv) CALL(Iallreduce) CALL(Ialltoall) CALL(Ialltoallv)
CALL(Ialltoallw) CALL(Ibarrier) CALL(Ibcast) CALL(Iexscan) CALL(Igather) CALL(Igatherv)
CALL(Ireduce) CALL(Ireduce_scatter) CALL(Ireduce_scatter_block) CALL(Iscan) CALL(Iscatter)
CALL(Iscatterv) CALL(Ineighbor_allgather) CALL(Ineighbor_allgatherv) CALL(Ineighbor_alltoall)
CALL(Ineighbor_alltoallv) CALL(Ineighbor_alltoallw)

/* Communicators and processes */
CALL(Comm_create) CALL(Comm_create_group) CALL(Comm_dup) CALL(Comm_dup_with_info) CALL(Comm_idup)
CALL(Comm_free) CALL(Comm_split) CALL(Comm_split_type) CALL(Cart_create) CALL(Cart_sub)
CALL(Graph_create) CALL(Dist_graph_create) CALL(Dist_graph_create_adjacent) CALL(Intercomm_create)
CALL(Intercomm_merge) CALL(Comm_accept) CALL(Comm_connect) CALL(Comm_disconnect) CALL(Comm_join)
CALL(Comm_spawn) CALL(Comm_spawn_multiple) CALL(Open_port) CALL(Close_port) CALL(Publish_name)
CALL(Unpublish_name) CALL(Lookup_name) CALL(Abort)

/* Files */
CALL(File_open) CALL(File_close) CALL(File_sync) CALL(File_set_view) CALL(File_set_size)
CALL(File_set_atomicity) CALL(File_preallocate) CALL(File_seek_shared) CALL(File_read_all)
CALL(File_read_at_all) CALL(File_read_ordered) CALL(File_read_shared) CALL(File_read_all_begin)
CALL(File_read_all_end) CALL(File_read_at_all_begin) CALL(File_read_at_all_end)
CALL(File_read_ordered_begin) CALL(File_read_ordered_end) CALL(File_write_all)
CALL(File_write_at_all) CALL(File_write_ordered) CALL(File_write_shared) CALL(File_write_all_begin)
CALL(File_write_all_end) CALL(File_write_at_all_begin) CALL(File_write_at_all_end)
CALL(File_write_ordered_begin) CALL(File_write_ordered_end) CALL(File_iread_all)
CALL(File_iread_at_all) CALL(File_iwrite_all) CALL(File_iwrite_at_all)

/* Windows */
SHARING_CALL(Put) SHARING_CALL(Get) SHARING_CALL(Accumulate) SHARING_CALL(Get_accumulate)
SHARING_CALL(Fetch_and_op) SHARING_CALL(Compare_and_swap) SHARING_CALL(Rput) SHARING_CALL(Rget)
SHARING_CALL(Raccumulate) SHARING_CALL(Rget_accumulate) SHARING_CALL(Win_create)
SHARING_CALL(Win_create_dynamic) SHARING_CALL(Win_allocate) SHARING_CALL(Win_allocate_shared)
SHARING_CALL(Win_free) SHARING_CALL(Win_fence) SHARING_CALL(Win_post) SHARING_CALL(Win_start)
SHARING_CALL(Win_complete) SHARING_CALL(Win_wait) SHARING_CALL(Win_test) SHARING_CALL(Win_lock)
SHARING_CALL(Win_lock_all) SHARING_CALL(Win_unlock) SHARING_CALL(Win_unlock_all) SHARING_CALL(Win_flush)
SHARING_CALL(Win_flush_all) SHARING_CALL(Win_flush_local) SHARING_CALL(Win_flush_local_all)
SHARING_CALL(Win_sync)
