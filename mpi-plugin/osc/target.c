/* Carrying out orders. Doing one at a time, under the mutex, is what makes them atomic. */
#include "mpi-plugin/osc/window.h"

#include "ompi/mca/pml/pml.h"

#include "common/memory.h"

typedef struct lb_arrival {
    TAILQ_ENTRY(lb_arrival) next;
    int origin;
    lb_order *order;
    ompi_request_t *bulk; /* NULL where the envelope held all */
} arrival;

static void release(arrival *done)
{
    free(done->order);
    free(done);
}

/* The answer goes last, for the origin takes it to mean that the update is in place. */
static void access_memory(lb_window *window, int origin, lb_order *order)
{
    void *description = order->rest;
    lb_osc_buffer memory = {
        (void *)(uintptr_t)order->address, // NOLINT(performance-no-int-to-ptr): it is our own
        (size_t)order->count,
        ompi_datatype_create_from_packed_description(&description, ompi_proc_local())};
    if (!memory.type)
        lb_osc_abort(OMPI_ERR_OUT_OF_RESOURCE);
    const uint8_t *data = order->rest + order->type_size;
    size_t size = lb_osc_buffer_size(memory);
    void *before = order->kind == LB_ORDER_UPDATE ? NULL : lb_malloc(size);
    if (before)
        lb_osc_buffer_pack(memory, before);
    if (order->kind != LB_ORDER_SWAP_IF || memcmp(memory.address, data + size, size) == 0)
        lb_osc_buffer_update(memory, PMPI_Op_f2c(order->operation), data, order->data_size);
    if (before)
        lb_window_send(window, origin, LB_TAG_ANSWER, before, size);
    OMPI_DATATYPE_RELEASE(memory.type);
}

/* A shared lock may pass a waiting exclusive one, or MPI_Win_lock_all could deadlock. */
static void grant_locks(lb_window *window)
{
    for (arrival *wish = TAILQ_FIRST(&window->lock_queue), *next; wish; wish = next) {
        next = TAILQ_NEXT(wish, next);
        bool exclusive = wish->order->kind == LB_ORDER_LOCK_EXCLUSIVE;
        if (window->lock_holders > 0 && (exclusive || window->lock_exclusive))
            continue;
        window->lock_holders++;
        window->lock_exclusive = exclusive;
        lb_window_send(window, wish->origin, LB_TAG_ANSWER, NULL, 0);
        TAILQ_REMOVE(&window->lock_queue, wish, next);
        release(wish);
    }
}

static void carry_out(lb_window *window, arrival *next_in_turn)
{
    lb_order_kind kind = next_in_turn->order->kind;
    if (kind == LB_ORDER_LOCK_SHARED || kind == LB_ORDER_LOCK_EXCLUSIVE) {
        TAILQ_INSERT_TAIL(&window->lock_queue, next_in_turn, next);
        grant_locks(window);
        return;
    }
    if (kind == LB_ORDER_COMPLETE)
        window->completions_due--;
    else if (kind == LB_ORDER_FLUSH || kind == LB_ORDER_UNLOCK)
        lb_window_send(window, next_in_turn->origin, LB_TAG_ANSWER, NULL, 0);
    else
        access_memory(window, next_in_turn->origin, next_in_turn->order);
    release(next_in_turn);
    if (kind == LB_ORDER_UNLOCK) {
        window->lock_holders--;
        grant_locks(window);
    }
}

void lb_window_listen(lb_window *window)
{
    lb_osc_check(MCA_PML_CALL(irecv(window->envelope, LB_ENVELOPE_SIZE, MPI_BYTE, MPI_ANY_SOURCE,
                                    LB_TAG_ENVELOPE, window->comm, &window->listening)));
}

static void open_envelope(lb_window *window)
{
    atomic_thread_fence(memory_order_acquire);
    lb_order header;
    memcpy(&header, window->envelope, sizeof header);
    arrival *fresh = lb_malloc(sizeof *fresh);
    *fresh = (arrival){.origin = window->listening->req_status.MPI_SOURCE,
                       .order = lb_malloc(header.size)};
    if (header.size <= LB_ENVELOPE_SIZE)
        memcpy(fresh->order, window->envelope, header.size);
    else
        lb_osc_check(MCA_PML_CALL(irecv(fresh->order, header.size, MPI_BYTE, fresh->origin,
                                        LB_TAG_BULK, window->comm, &fresh->bulk)));
    TAILQ_INSERT_TAIL(&window->arrivals, fresh, next);
    ompi_request_free(&window->listening);
    lb_window_listen(window);
}

/* An epoch ends only once its answers have left, for the target may then stop making progress. */
static bool is_ready(const arrival *next_in_turn, const lb_partner *origin)
{
    if (next_in_turn->bulk)
        return REQUEST_COMPLETE(next_in_turn->bulk);
    return next_in_turn->order->kind != LB_ORDER_COMPLETE || origin->answering == 0;
}

int lb_window_serve(lb_window *window)
{
    int count = 0;
    for (; REQUEST_COMPLETE(window->listening); count++)
        open_envelope(window);
    window->turn++;
    for (arrival *each = TAILQ_FIRST(&window->arrivals), *next; each; each = next) {
        next = TAILQ_NEXT(each, next);
        lb_partner *origin = &window->partners[each->origin];
        if (!is_ready(each, origin))
            origin->busy_in_turn = window->turn;
        if (origin->busy_in_turn == window->turn)
            continue;
        atomic_thread_fence(memory_order_acquire);
        if (each->bulk)
            ompi_request_free(&each->bulk);
        TAILQ_REMOVE(&window->arrivals, each, next);
        carry_out(window, each);
        count++;
    }
    return count;
}
