/* Tells the clock library when a thread is inside MPI, where only real work is charged.
 *
 * Each call of common/abi/mpi_calls.h is wrapped under both its names, since the Fortran bindings
 * and users' own profiling layers call PMPI. The wrappers know no MPI's types. */
#include <string.h>

#include "clock/preload/libraries.h"
#include "clock/preload/next.h"
#include "common/abi/mpich_job.h"
#include "mpi-plugin/calls/hydra_ranks.h"

const char *const lb_local_rank_variables[] = {
    "OMPI_COMM_WORLD_LOCAL_RANK=", "MPI_LOCALRANKID=", NULL};

bool lb_is_mpi_launcher(const char *name)
{
    return strcmp(name, "orterun") == 0 || strcmp(name, "orted") == 0 ||
           strcmp(name, "prte") == 0 || strcmp(name, "prted") == 0 || strcmp(name, LB_HYDRA) == 0 ||
           strcmp(name, LB_HYDRA_PROXY) == 0;
}

/* MPI starts with the first of MPI_Init and the sessions, and ends with the last. Any between those
 * are calls like others, and a part of the job's time. */
static lb_mpi_call_kind among_sessions(lb_mpi_call_kind kind)
{
    static _Atomic int open_count;
    bool is_outermost = kind == LB_CALL_BEGINS ? open_count++ == 0 : --open_count <= 0;
    return is_outermost ? kind : LB_CALL_PLAIN;
}

static inline lb_mpi_call_kind enter(lb_mpi_call call, lb_mpi_call_kind kind)
{
    if (kind >= LB_CALL_BEGINS && lb_self.library_depth == 0)
        kind = among_sessions(kind);
    if (kind == LB_CALL_BEGINS)
        lb_check_hydra_rank();
    lb_enter_mpi(call, kind);
    if (kind & LB_CALL_SHARES)
        lb_virtual_time_functions.take_turn();
    if (kind >= LB_CALL_BEGINS && lb_self.library_depth == 1)
        lb_set_launching(true, kind == LB_CALL_BEGINS);
    return kind;
}

/* Also when an error handler throws. */
static inline void leave(const lb_mpi_call_kind *kind)
{
    if (*kind >= LB_CALL_BEGINS && lb_self.library_depth == 1)
        lb_set_launching(false, false);
    if (*kind & LB_CALL_SHARES)
        lb_virtual_time_functions.wake_neighbours();
    lb_leave_library();
}

#define WRAP(symbol, call, kind)                                                                   \
    LB_EXPORTED int symbol(LB_ANY_PARAMETERS);                                                     \
    int symbol(LB_ANY_PARAMETERS)                                                                  \
    {                                                                                              \
        lb_mpi_call_kind entered __attribute__((cleanup(leave), unused)) = enter(call, kind);      \
        return LB_NEXT(symbol)(LB_ANY_ARGUMENTS);                                                  \
    }
#define WRAP_BOTH(name, kind)                                                                      \
    WRAP(MPI_##name, LB_MPI_##name, LB_CALL_##kind) WRAP(PMPI_##name, LB_MPI_##name, LB_CALL_##kind)

LB_MPI_CALLS(WRAP_BOTH)
