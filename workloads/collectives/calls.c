#include "workloads/collectives/calls.h"

#include <math.h>
#include <mpi.h>
#include <string.h>

#include "workloads/shared/job.h"
#include "workloads/shared/mix.h"

const char *lb_call_name(lb_call_kind kind)
{
    static const char *const names[] = {"broadcast", "allreduce", "allgather", "alltoall"};
    return names[kind];
}

static size_t blocks_of(lb_call_kind kind)
{
    return kind == LB_CALL_ALLGATHER || kind == LB_CALL_ALLTOALL ? (size_t)lb_job_ranks() : 1;
}

size_t lb_call_count(lb_call_kind kind, size_t bytes)
{
    return bytes / sizeof(float) / blocks_of(kind) * blocks_of(kind);
}

static float value_at(uint64_t key, size_t index)
{
    return (float)(int32_t)lb_mix(key + index * LB_MIX_STEP) * 0x1p-31F;
}

static uint64_t key_of(const lb_timed_call *call, int from, int to)
{
    return lb_mix_in(lb_mix_in(call->key, (uint64_t)from), (uint64_t)to);
}

static void fill(float *values, size_t count, uint64_t key)
{
    for (size_t i = 0; i < count; i++)
        values[i] = value_at(key, i);
}

/* A rank's operand is the difference between its own random value and the next rank's. The sum then
 * telescopes, so checking it takes no longer on many ranks than on two. */
void lb_call_prepare(const lb_timed_call *call)
{
    int rank = lb_job_rank();
    size_t block = call->count / blocks_of(call->kind);
    memset(call->result, 0xff, call->count * sizeof(float)); /* not a number */
    if (call->kind == LB_CALL_BROADCAST && rank == 0)
        fill(call->result, block, key_of(call, 0, 0));
    if (call->kind == LB_CALL_ALLGATHER)
        fill(call->input, block, key_of(call, rank, 0));
    for (int to = 0; call->kind == LB_CALL_ALLTOALL && to < lb_job_ranks(); to++)
        fill(call->input + (size_t)to * block, block, key_of(call, rank, to));
    uint64_t own = key_of(call, rank, 0), next = key_of(call, rank + 1, 0);
    for (size_t i = 0; call->kind == LB_CALL_ALLREDUCE && i < block; i++)
        call->input[i] = (value_at(own, i) - value_at(next, i)) / 2;
}

void lb_call_make(const lb_timed_call *call)
{
    int block = (int)(call->count / blocks_of(call->kind));
    if (call->kind == LB_CALL_BROADCAST)
        MPI_Bcast(call->result, block, MPI_FLOAT, 0, MPI_COMM_WORLD);
    else if (call->kind == LB_CALL_ALLREDUCE)
        MPI_Allreduce(call->input, call->result, block, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    else if (call->kind == LB_CALL_ALLGATHER)
        MPI_Allgather(call->input, block, MPI_FLOAT, call->result, block, MPI_FLOAT,
                      MPI_COMM_WORLD);
    else
        MPI_Alltoall(call->input, block, MPI_FLOAT, call->result, block, MPI_FLOAT, MPI_COMM_WORLD);
}

/* Each operand and each addition rounds once. That allows for any order in which the partial sums
 * stay below 8, and for most others. */
static size_t check_sum(const lb_timed_call *call)
{
    uint64_t first = key_of(call, 0, 0), last = key_of(call, lb_job_ranks(), 0);
    float tolerance = (float)lb_job_ranks() * 0x1p-21F;
    for (size_t i = 0; i < call->count; i++)
        if (!(fabsf(call->result[i] - (value_at(first, i) - value_at(last, i)) / 2) <= tolerance))
            return i;
    return call->count;
}

size_t lb_call_check(const lb_timed_call *call)
{
    if (call->kind == LB_CALL_ALLREDUCE)
        return check_sum(call);
    size_t block = call->count / blocks_of(call->kind);
    for (size_t from = 0; from < blocks_of(call->kind); from++) {
        uint64_t key = key_of(call, (int)from, call->kind == LB_CALL_ALLTOALL ? lb_job_rank() : 0);
        for (size_t i = 0; i < block; i++)
            if (call->result[from * block + i] != value_at(key, i))
                return from * block + i;
    }
    return call->count;
}
