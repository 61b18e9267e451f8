/* The messages that a window has under way. */
#include "mpi-plugin/osc/window.h"

#include "ompi/mca/pml/pml.h"
#include "ompi/mca/rte/rte.h"

#include "common/log.h"
#include "common/memory.h"

/* What Open MPI keeps for a message, roughly, so that many small ones count as well. */
#define OVERHEAD 8192

typedef struct lb_transfer {
    TAILQ_ENTRY(lb_transfer) next;
    ompi_request_t *request;
    void *bytes;
    size_t weight;
    _Atomic size_t *counter;
    ompi_request_t *to_complete;
} transfer;

void lb_osc_abort(int status)
{
    lb_log("osc lambda: cannot go on: %s", opal_strerror(status));
    ompi_rte_abort(1, NULL);
    abort();
}

void lb_osc_check(int status)
{
    if (status != OMPI_SUCCESS)
        lb_osc_abort(status);
}

static transfer *track(lb_window *window, transfer begun)
{
    transfer *kept = lb_malloc(sizeof *kept);
    *kept = begun;
    window->transfer_count++;
    window->buffered += kept->weight;
    if (kept->counter)
        ++*kept->counter;
    TAILQ_INSERT_TAIL(&window->transfers, kept, next);
    return kept;
}

static void start_send(lb_window *window, int to, int tag, size_t size, transfer out)
{
    lb_osc_check(MCA_PML_CALL(isend(out.bytes, size, MPI_BYTE, to, tag, MCA_PML_BASE_SEND_STANDARD,
                                    window->comm, &track(window, out)->request)));
}

static void start_receive(lb_window *window, int from, int tag, lb_osc_buffer into, transfer in)
{
    in.counter = &window->partners[from].awaited;
    lb_osc_check(MCA_PML_CALL(irecv(into.address, into.count, into.type, from, tag, window->comm,
                                    &track(window, in)->request)));
}

void lb_window_send(lb_window *window, int to, int tag, void *bytes, size_t size)
{
    start_send(window, to, tag, size,
               (transfer){.bytes = bytes, .counter = &window->partners[to].answering});
}

void lb_window_expect_post(lb_window *window, int target)
{
    start_receive(window, target, LB_TAG_POST, lb_bytes_at(NULL, 0), (transfer){0});
}

static size_t weight_of(const lb_order *order, size_t size)
{
    return order->kind < LB_ORDER_COMPLETE ? size + OVERHEAD : 0;
}

static void send_order(lb_window *window, int target, int tag, lb_order *order, size_t size)
{
    start_send(window, target, tag, size,
               (transfer){.bytes = order,
                          .weight = weight_of(order, size),
                          .counter = &window->partners[target].unsent});
}

void lb_window_order(lb_window *window, int target, lb_order *order, const lb_osc_buffer *result,
                     ompi_request_t *to_complete)
{
    window->partners[target].unflushed = order->kind == LB_ORDER_UPDATE;
    if (result) /* It has weight, for the target holds a copy. */
        start_receive(window, target, LB_TAG_ANSWER, *result,
                      (transfer){.weight = weight_of(order, lb_osc_buffer_size(*result)),
                                 .to_complete = to_complete});
    bool bulky = order->size > LB_ENVELOPE_SIZE;
    if (bulky) {
        lb_order *header = lb_malloc(sizeof *header);
        *header = *order;
        send_order(window, target, LB_TAG_ENVELOPE, header, sizeof *header);
    }
    send_order(window, target, bulky ? LB_TAG_BULK : LB_TAG_ENVELOPE, order, order->size);
}

int lb_window_finish_transfers(lb_window *window)
{
    int count = 0;
    for (transfer *each = TAILQ_FIRST(&window->transfers), *next; each; each = next) {
        next = TAILQ_NEXT(each, next);
        if (!REQUEST_COMPLETE(each->request))
            continue;
        atomic_thread_fence(memory_order_acquire);
        ompi_request_free(&each->request);
        if (each->to_complete)
            ompi_request_complete(each->to_complete, true);
        if (each->counter)
            --*each->counter;
        window->buffered -= each->weight;
        window->transfer_count--;
        TAILQ_REMOVE(&window->transfers, each, next);
        free(each->bytes);
        free(each);
        count++;
    }
    return count;
}

void lb_window_wait(const _Atomic size_t *counter, size_t at_most)
{
    while (*counter > at_most)
        opal_progress();
}
