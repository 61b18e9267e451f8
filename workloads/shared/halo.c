#include "workloads/shared/halo.h"

#include <mpi.h>
#include <stdlib.h>

#include "workloads/shared/job.h"
#include "workloads/shared/mix.h"

struct lb_halo {
    lb_meter *meter;
    uint64_t *outgoing[2], *incoming[2]; /* by side */
    uint64_t *noise;                     /* the same on all ranks */
    uint64_t exchanges;
    uint64_t balance; /* see lb_block_ghost_balance */
    bool damaged;     /* a message had the wrong length, or the wrong random bytes */
};

typedef struct {
    int peer; /* LB_NO_RANK for none */
    lb_box box;
} message;

/* The messages along one axis, by the side that the peer is on. */
typedef struct {
    message send[2], receive[2];
} step;

typedef step (*planner)(const lb_block *block, int axis);

static const step no_messages = {
    .send = {{.peer = LB_NO_RANK}, {.peer = LB_NO_RANK}},
    .receive = {{.peer = LB_NO_RANK}, {.peer = LB_NO_RANK}},
};

/* Layers across an axis, with the ghosts of every axis from `ghosts_from` on. */
static lb_box slab(const lb_block *block, int axis, int first, int layers, int ghosts_from)
{
    lb_box box = lb_block_with_ghosts(block, ghosts_from);
    box.from[axis] = first;
    box.to[axis] = first + layers;
    return box;
}

static step plan_exchange(const lb_block *block, int axis)
{
    const int *peer = block->neighbour[axis];
    int count = block->count[axis];
    return (step){
        .send = {{peer[0], slab(block, axis, 1, 1, axis)},
                 {peer[1], slab(block, axis, count, 1, axis)}},
        .receive = {{peer[0], slab(block, axis, 0, 1, axis)},
                    {peer[1], slab(block, axis, count + 1, 1, axis)}},
    };
}

static step plan_spread(const lb_block *block, int axis)
{
    const int *peer = block->neighbour[axis];
    step plan = no_messages;
    if (block->count[axis] != 1)
        return plan;
    if (block->start[axis] % 2 == 1) {
        plan.send[0] = (message){peer[0], slab(block, axis, 1, 1, 0)};
        plan.send[1] = (message){peer[1], slab(block, axis, 1, 2, 0)};
    } else {
        plan.receive[0] = (message){peer[0], slab(block, axis, 0, 2, 0)};
        plan.receive[1] = (message){peer[1], slab(block, axis, 2, 1, 0)};
    }
    return plan;
}

static size_t buffer_words(const lb_block *block)
{
    size_t max_values = 0;
    for (int axis = 0; axis < 3; axis++) {
        lb_box box = slab(block, axis, 0, 2, 0); /* spreading sends two layers */
        if (lb_box_values(&box) > max_values)
            max_values = lb_box_values(&box);
    }
    return max_values;
}

lb_halo *lb_halo_new(const lb_block *largest, lb_meter *meter)
{
    size_t words = buffer_words(largest);
    lb_halo *halo = lb_job_allocate(sizeof *halo);
    halo->meter = meter;
    for (int side = 0; side < 2; side++) {
        halo->outgoing[side] = lb_job_allocate(words * sizeof(uint64_t));
        halo->incoming[side] = lb_job_allocate(words * sizeof(uint64_t));
    }
    halo->noise = lb_job_allocate(words * sizeof(uint64_t));
    uint64_t state = 0;
    for (size_t i = 0; i < words; i++)
        halo->noise[i] = lb_mix_next(&state);
    return halo;
}

void lb_halo_free(lb_halo *halo)
{
    for (int side = 0; side < 2; side++) {
        free(halo->outgoing[side]);
        free(halo->incoming[side]);
    }
    free(halo->noise);
    free(halo);
}

/* Both neighbours may be one rank, so a tag names the side that the message leaves from. */
static int tag_of(int axis, int sender_side)
{
    return 2 * axis + sender_side;
}

static int bytes_of(const lb_block *block, const message *one)
{
    return (int)(lb_box_values(&one->box) * block->grid.word);
}

/* XORs with a key that is unique to one message, which turns the noise into the message and the
 * message back into the noise. Gives 0 if the outcome is the noise. */
static uint64_t scramble(const lb_halo *halo, uint64_t *to, const uint64_t *from, int bytes,
                         int sender, int tag)
{
    uint64_t key = lb_mix_in(lb_mix_in(halo->exchanges, sender), tag);
    uint64_t any = 0;
    for (size_t i = 0; i < bytes / sizeof key; i++) {
        to[i] = from[i] ^ key;
        any |= to[i] ^ halo->noise[i];
    }
    return any;
}

static void send_one(lb_halo *halo, const lb_block *block, const void *field, const message *out,
                     int tag, MPI_Request *request)
{
    uint64_t *buffer = halo->outgoing[tag % 2];
    int bytes = bytes_of(block, out);
    if (field)
        lb_block_pack(block, &out->box, field, buffer);
    else
        scramble(halo, buffer, halo->noise, bytes, lb_job_rank(), tag);
    MPI_Isend(buffer, bytes, MPI_BYTE, out->peer, tag, MPI_COMM_WORLD, request);
    if (out->peer != lb_job_rank()) {
        halo->meter->bytes += bytes;
        halo->meter->messages++;
    }
}

static void accept_one(lb_halo *halo, const lb_block *block, void *field, const message *in,
                       uint64_t *buffer, const MPI_Status *status)
{
    int bytes;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    if (bytes != bytes_of(block, in))
        halo->damaged = true;
    else if (field)
        lb_block_unpack(block, &in->box, field, buffer);
    else
        halo->damaged |= scramble(halo, buffer, buffer, bytes, in->peer, status->MPI_TAG) != 0;
}

static void run_step(lb_halo *halo, const lb_block *block, void *field, int axis, const step *plan)
{
    MPI_Request requests[4] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL,
                               MPI_REQUEST_NULL};
    MPI_Status statuses[4];
    for (int side = 0; side < 2; side++) {
        const message *in = &plan->receive[side];
        if (in->peer != LB_NO_RANK)
            MPI_Irecv(halo->incoming[side], bytes_of(block, in), MPI_BYTE, in->peer,
                      tag_of(axis, 1 - side), MPI_COMM_WORLD, &requests[side]);
    }
    for (int side = 1; side >= 0; side--)
        if (plan->send[side].peer != LB_NO_RANK)
            send_one(halo, block, field, &plan->send[side], tag_of(axis, side),
                     &requests[2 + side]);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): null requests are allowed */
    MPI_Waitall(4, requests, statuses);
    for (int side = 0; side < 2; side++)
        if (plan->receive[side].peer != LB_NO_RANK)
            accept_one(halo, block, field, &plan->receive[side], halo->incoming[side],
                       &statuses[side]);
}

static void run(lb_halo *halo, const lb_block *block, void *field, planner plan_axis)
{
    lb_meter *meter = halo->meter;
    halo->exchanges++;
    double entered = lb_meter_enter(meter);
    for (int axis = 2; axis >= 0 && !lb_block_is_empty(block); axis--) {
        step plan = plan_axis(block, axis);
        run_step(halo, block, field, axis, &plan);
    }
    meter->halo += lb_meter_leave(meter, entered);

    if (field) {
        double before = MPI_Wtime();
        halo->balance += lb_block_ghost_balance(block, field, lb_mix(halo->exchanges));
        meter->checking += MPI_Wtime() - before;
    }
}

void lb_halo_exchange(lb_halo *halo, const lb_block *block, void *field)
{
    run(halo, block, field, plan_exchange);
}

void lb_halo_spread(lb_halo *halo, const lb_block *block, void *field)
{
    run(halo, block, field, plan_spread);
}

void lb_halo_check(const lb_halo *halo)
{
    bool balanced = lb_job_total(halo->balance) == 0;
    lb_job_check("halos", balanced && !halo->damaged,
                 "a halo arrived with other values than its owner had");
}
