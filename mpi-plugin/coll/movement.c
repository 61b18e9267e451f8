#include "mpi-plugin/coll/movement.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "ompi/datatype/ompi_datatype.h"
#include "opal/datatype/opal_convertor.h"

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "mpi-plugin/coll/scratch.h"

typedef struct {
    char *units;          /* the schedule's buffer */
    char *outbox, *inbox; /* for messages that cannot be sent from it, or received into it */
    lb_unit_span *spans;  /* room for those of one message */
    size_t unit_size;
} buffers;

char *lb_coll_block(lb_coll_blocks blocks, size_t index)
{
    const opal_datatype_t *type = &blocks.type->super;
    return (char *)blocks.start + (ptrdiff_t)(index * blocks.count) * (type->ub - type->lb);
}

/* Where the blocks' bytes lie in order and without gaps; or NULL. */
static char *packed_form(lb_coll_blocks blocks)
{
    int32_t several = (int32_t)MIN(blocks.blocks * blocks.count, 2);
    return ompi_datatype_is_contiguous_memory_layout(blocks.type, several)
               ? (char *)blocks.start + blocks.type->super.true_lb
               : NULL;
}

static void copy(void *to, const void *from, size_t size)
{
    bool works = lb_begin_work_on(size);
    if (to != from)
        memcpy(to, from, size);
    lb_end_work_if(works);
}

static int convert(lb_coll_blocks blocks, size_t index, char *packed, bool packs)
{
    size_t size = blocks.count * blocks.type->super.size;
    lb_coll_blocks one = {lb_coll_block(blocks, index), 1, blocks.count, blocks.type};
    char *plain = packed_form(one);
    if (plain) {
        copy(packs ? packed : plain, packs ? plain : packed, size);
        return OMPI_SUCCESS;
    }
    opal_convertor_t convertor;
    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    (packs ? opal_convertor_copy_and_prepare_for_send : opal_convertor_copy_and_prepare_for_recv)(
        ompi_mpi_local_convertor, &one.type->super, one.count, one.start, 0, &convertor);
    int32_t done = (packs ? opal_convertor_pack : opal_convertor_unpack)(
        &convertor, &(struct iovec){packed, size}, &(uint32_t){1}, &size);
    OBJ_DESTRUCT(&convertor);
    return done == 1 ? OMPI_SUCCESS : OMPI_ERROR;
}

/* Copies between the spans and a box, and returns the bytes. Without a box it only counts them. */
static size_t copy_spans(const buffers *in, size_t count, char *box, bool to_box)
{
    size_t total = 0;
    bool works = box && lb_begin_work_on(SIZE_MAX);
    for (const lb_unit_span *span = in->spans; span < in->spans + count; span++) {
        char *place = in->units + span->first * in->unit_size;
        size_t size = span->count * in->unit_size;
        if (box)
            memcpy(to_box ? box + total : place, to_box ? place : box + total, size);
        total += size;
    }
    lb_end_work_if(works);
    return total;
}

static lb_coll_message message_of(const buffers *in, size_t spans, char *box)
{
    return (lb_coll_message){box || spans == 0 ? box : in->units + in->spans->first * in->unit_size,
                             copy_spans(in, spans, NULL, false), MPI_BYTE};
}

/* Only an all-to-all has boxes. It receives into the very places that it sends from. */
static int take_step(lb_coll_run *run, size_t step, const buffers *in)
{
    const lb_schedule *schedule = &run->plan.schedule;
    size_t spans = lb_schedule_spans(schedule, step, run->rank, true, in->spans);
    char *outbox = spans > 1 ? in->outbox : NULL;
    copy_spans(in, spans, outbox, true);
    lb_coll_message out = message_of(in, spans, outbox);
    spans = lb_schedule_spans(schedule, step, run->rank, false, in->spans);
    int status = lb_coll_exchange(run, step, out, message_of(in, spans, in->inbox));
    if (status == OMPI_SUCCESS)
        copy_spans(in, spans, in->inbox, false);
    return status;
}

static size_t box_size(const lb_schedule *schedule, uint32_t rank)
{
    uint64_t most = 0;
    for (size_t step = 0; step < lb_schedule_steps(schedule); step++) {
        uint32_t partner = lb_schedule_partner(schedule, step, rank);
        if (partner != LB_NO_PARTNER && schedule->call.kind == LB_ALLTOALL)
            most = MAX(most, MAX(lb_schedule_sent(schedule, step, rank),
                                 lb_schedule_sent(schedule, step, partner)));
    }
    return most * schedule->call.unit_size;
}

static int run_steps(lb_coll_run *run, const buffers *in, lb_coll_blocks input,
                     lb_coll_blocks output)
{
    const lb_schedule *schedule = &run->plan.schedule;
    int status = OMPI_SUCCESS;
    lb_coll_begin(run);
    for (uint32_t to = 0; to < input.blocks && status == OMPI_SUCCESS; to++)
        status =
            convert(input, to,
                    in->units + lb_schedule_input(schedule, run->rank, to) * in->unit_size, true);
    for (size_t step = 0; step < lb_schedule_steps(schedule) && status == OMPI_SUCCESS; step++)
        if (lb_schedule_partner(schedule, step, run->rank) != LB_NO_PARTNER)
            status = take_step(run, step, in);
    lb_coll_end(run);
    for (uint32_t from = 0; from < output.blocks && status == OMPI_SUCCESS; from++)
        status = convert(output, from,
                         in->units + lb_schedule_output(schedule, run->rank, from) * in->unit_size,
                         false);
    return status;
}

int lb_coll_move(lb_coll_run *run, lb_coll_blocks input, lb_coll_blocks output)
{
    const lb_schedule *schedule = &run->plan.schedule;
    const lb_collective *call = &schedule->call;
    char *own = lb_schedule_buffer(schedule) == call->units
                    ? packed_form(output.blocks > 0 ? output : input)
                    : NULL;
    size_t box = box_size(schedule, run->rank);
    lb_coll_scratch scratch =
        lb_coll_scratch_take(2 * box + (own ? 0 : lb_schedule_buffer(schedule) * call->unit_size));
    if (!scratch.bytes)
        return OMPI_ERR_OUT_OF_RESOURCE;
    buffers in = {.units = own ? own : scratch.bytes + 2 * box,
                  .outbox = box ? scratch.bytes : NULL,
                  .inbox = box ? scratch.bytes + box : NULL,
                  .spans = lb_calloc(2 * (size_t)call->ranks, sizeof(lb_unit_span)),
                  .unit_size = call->unit_size};
    int status = run_steps(run, &in, input, output);
    free(in.spans);
    lb_coll_scratch_return(scratch);
    return status;
}
