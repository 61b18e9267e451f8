/* One call of a collective on MPI_COMM_WORLD, with fresh data whose result every rank can check by
 * itself.
 *
 * The data are float32 values, spread evenly between -1 and 1, so their mantissas are as random as
 * those of real measurements. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LB_CALL_NAMES "broadcast|allreduce|allgather|alltoall"

typedef enum {
    LB_CALL_BROADCAST,
    LB_CALL_ALLREDUCE,
    LB_CALL_ALLGATHER,
    LB_CALL_ALLTOALL,
    LB_CALL_KINDS
} lb_call_kind;

typedef struct {
    lb_call_kind kind;
    size_t count; /* of the values in a rank's result */
    uint64_t key; /* from which the data follow */
    float *input, *result;
} lb_timed_call;

const char *lb_call_name(lb_call_kind kind);

/* The most values that fit in so many bytes and divide among the ranks as the collective needs. */
size_t lb_call_count(lb_call_kind kind, size_t bytes);

void lb_call_prepare(const lb_timed_call *call);
void lb_call_make(const lb_timed_call *call);

/* Returns the position of the first wrong value in the result, or the count if all are right. */
size_t lb_call_check(const lb_timed_call *call);
