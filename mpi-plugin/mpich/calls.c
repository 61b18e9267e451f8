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

/* The handle of a predefined datatype holds its size. Any other is taken to be large. */
static size_t size_of(size_t count, long datatype)
{
    bool is_predefined = (uint32_t)datatype >> 30 == 1;
    return count * (is_predefined ? datatype >> 8 & 0xff : LB_MIN_CHARGED_BYTES);
}

/* A wait ends a step of the profile, even if all that it waits for is complete. */
#define WAITS(X) X(Recv) X(Sendrecv) X(Sendrecv_replace) X(Wait) X(Waitall) X(Waitany) X(Waitsome)

/* These copy the rank's own data before their first message. */
#define REDUCTIONS(X) X(Allreduce) X(Reduce) X(Reduce_scatter_block) X(Scan) X(Exscan)
#define EXCHANGES(X) X(Allgather) X(Alltoall)

/* From a call's third argument on. `count_mask` has the bits of a word that a count fills. */
static inline void prepare(lb_mpi_call call, size_t count_mask, long c, long d, long e, long f)
{
#define IS(name) || call == LB_MPI_##name
    if (false WAITS(IS))
        lb_profile_wait();
    else if (false REDUCTIONS(IS))
        lb_work_begin_on(size_of((size_t)c & count_mask, d));
    else if (false EXCHANGES(IS))
        lb_work_begin_on(size_of((size_t)e & count_mask, f));
}

#define WRAP_PLAIN(name) WRAP_BOTH(name, prepare(LB_MPI_##name, UINT32_MAX, c, d, e, f))
WAITS(WRAP_PLAIN)
REDUCTIONS(WRAP_PLAIN)
EXCHANGES(WRAP_PLAIN)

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
                        __attribute__((unused)) = enter(LB_MPI_##name, LB_CALL_##kind);            \
              prepare(LB_MPI_##name, SIZE_MAX, c, d, e, f))
LB_MPI_CALLS(WRAP_LARGE_COUNT)

// NOLINTNEXTLINE(performance-no-int-to-ptr)
WRAP_BOTH(Op_create_c, a = (long)lb_virtual_time()->charged_reduction((void *)a))
