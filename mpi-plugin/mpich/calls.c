/* What MPICH's calls need beyond the clock library's wrappers. Like those, these pass on words. */
#include "common/abi/any_arguments.h"
#include "common/abi/virtual_time.h"
#include "mpi-plugin/mpich/job.h"
#include "mpi-plugin/mpich/work.h"
#include "mpi-plugin/rank/profile.h"

#define WRAP(symbol, before)                                                                       \
    LB_WRAPPER int symbol(LB_ANY_PARAMETERS);                                                      \
    int symbol(LB_ANY_PARAMETERS)                                                                  \
    {                                                                                              \
        before;                                                                                    \
        return LB_ORIGINAL(symbol)(LB_ANY_ARGUMENTS);                                              \
    }
#define WRAP_BOTH(name, before) WRAP(MPI_##name, before) WRAP(PMPI_##name, before)

/* A wait ends a step of the profile, even if all that it waits for is complete. */
WRAP_BOTH(Recv, lb_profile_wait())
WRAP_BOTH(Sendrecv, lb_profile_wait())
WRAP_BOTH(Sendrecv_replace, lb_profile_wait())
WRAP_BOTH(Wait, lb_profile_wait())
WRAP_BOTH(Waitall, lb_profile_wait())
WRAP_BOTH(Waitany, lb_profile_wait())
WRAP_BOTH(Waitsome, lb_profile_wait())

/* The handle of a predefined datatype holds its size. Any other is taken to be large. */
static size_t size_of(long count, long datatype)
{
    bool is_predefined = (uint32_t)datatype >> 30 == 1;
    return (size_t)(uint32_t)count * (is_predefined ? datatype >> 8 & 0xff : LB_MIN_CHARGED_BYTES);
}

/* These copy the rank's own data before their first message. */
WRAP_BOTH(Allreduce, lb_work_begin_on(size_of(c, d)))
WRAP_BOTH(Reduce, lb_work_begin_on(size_of(c, d)))
WRAP_BOTH(Reduce_scatter_block, lb_work_begin_on(size_of(c, d)))
WRAP_BOTH(Scan, lb_work_begin_on(size_of(c, d)))
WRAP_BOTH(Exscan, lb_work_begin_on(size_of(c, d)))
WRAP_BOTH(Allgather, lb_work_begin_on(size_of(e, f)))
WRAP_BOTH(Alltoall, lb_work_begin_on(size_of(e, f)))

static lb_mpi_call_kind enter(lb_mpi_call call, lb_mpi_call_kind kind)
{
    lb_virtual_time()->enter_mpi(call, kind);
    if (kind & LB_CALL_SHARES)
        lb_virtual_time()->take_turn();
    return kind;
}

static void leave(const lb_mpi_call_kind *kind)
{
    if (*kind & LB_CALL_SHARES)
        lb_virtual_time()->wake_neighbours();
    lb_virtual_time()->leave_library();
}

/* The variants for large counts, such as MPI_Send_c, are timed under the plain names. They are not
 * in the clock library, where a program of Open MPI that looks for them would find them. */
#define WRAP_LARGE_COUNT(name, kind)                                                               \
    WRAP_BOTH(name##_c, lb_mpi_call_kind entered __attribute__((cleanup(leave)))                   \
                        __attribute__((unused)) = enter(LB_MPI_##name, LB_CALL_##kind))
LB_MPI_CALLS(WRAP_LARGE_COUNT)
