#include "mpi-plugin/coll/reduction.h"

#include "ompi/datatype/ompi_datatype.h"

#include "mpi-plugin/coll/scratch.h"

/* The buffers all have the layout of the result. An operation overwrites its right operand, so the
 * rank's partial result moves between them. */
typedef struct {
    ompi_datatype_t *type;
    ompi_op_t *operation;
    char *result, *spare;
    char *partial;       /* one of those two, or at first the input, which is only read */
    lb_unit_span latest; /* the part of `partial` that the result needs */
} buffers;

static char *element(const buffers *in, char *buffer, uint64_t index)
{
    return buffer + (ptrdiff_t)index * (in->type->super.ub - in->type->super.lb);
}

static lb_coll_message message_of(const buffers *in, char *buffer, lb_unit_span span)
{
    return (lb_coll_message){element(in, buffer, span.first), span.count, in->type};
}

static int move_partial(buffers *in, char *to)
{
    char *from = in->partial;
    in->partial = to;
    return from == to || in->latest.count == 0
               ? OMPI_SUCCESS
               : ompi_datatype_copy_content_same_ddt(in->type, in->latest.count,
                                                     element(in, to, in->latest.first),
                                                     element(in, from, in->latest.first));
}

static char *other_than(const buffers *in, const char *buffer)
{
    return buffer == in->result ? in->spare : in->result;
}

static int combine(buffers *in, char *received, bool is_lower)
{
    char *left = is_lower ? in->partial : received;
    int status = is_lower ? OMPI_SUCCESS : move_partial(in, other_than(in, received));
    in->partial = is_lower ? received : in->partial;
    if (in->latest.count > 0)
        ompi_op_reduce(in->operation, element(in, left, in->latest.first),
                       element(in, in->partial, in->latest.first), in->latest.count, in->type);
    return status;
}

static int take_step(lb_coll_run *run, size_t step, uint32_t partner, buffers *in)
{
    const lb_schedule *schedule = &run->plan.schedule;
    lb_unit_span sent = {0};
    lb_unit_span received = {0};
    lb_schedule_spans(schedule, step, run->rank, true, &sent);
    lb_schedule_spans(schedule, step, run->rank, false, &received);
    bool reduces = lb_schedule_reduces(schedule, step);
    int status = reduces ? OMPI_SUCCESS : move_partial(in, in->result);
    char *target = reduces ? other_than(in, in->partial) : in->result;
    if (status == OMPI_SUCCESS)
        status = lb_coll_exchange(run, step, message_of(in, in->partial, sent),
                                  message_of(in, target, received));
    in->latest = received;
    return reduces && status == OMPI_SUCCESS ? combine(in, target, run->rank < partner) : status;
}

int lb_coll_reduce(lb_coll_run *run, const void *input, void *result, ompi_datatype_t *type,
                   ompi_op_t *operation)
{
    const lb_schedule *schedule = &run->plan.schedule;
    ptrdiff_t gap = 0;
    lb_coll_scratch scratch = lb_coll_scratch_take(
        (size_t)opal_datatype_span(&type->super, (int64_t)schedule->call.units, &gap));
    if (!scratch.bytes)
        return OMPI_ERR_OUT_OF_RESOURCE;
    buffers in = {type, operation, result, scratch.bytes - gap, .partial = (char *)input};
    int status = OMPI_SUCCESS;
    lb_coll_begin(run);
    for (size_t step = 0; step < lb_schedule_steps(schedule) && status == OMPI_SUCCESS; step++) {
        uint32_t partner = lb_schedule_partner(schedule, step, run->rank);
        if (partner != LB_NO_PARTNER)
            status = take_step(run, step, partner, &in);
    }
    lb_coll_end(run);
    if (status == OMPI_SUCCESS)
        status = move_partial(&in, result);
    lb_coll_scratch_return(scratch);
    return status;
}
