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
    _Atomic int *counter;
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
    window->buffered += kept->weight;
    TAILQ_INSERT_TAIL(&window->transfers, kept, next);
    return kept;
}

void lb_window_send(lb_window *window, int to, int tag, void *bytes, size_t size)
{
    transfer *out = track(window, (transfer){.bytes = bytes, .weight = size + OVERHEAD});
    lb_osc_check(MCA_PML_CALL(isend(bytes, size, MPI_BYTE, to, tag, MCA_PML_BASE_SEND_STANDARD,
                                    window->comm, &out->request)));
}

void lb_window_expect(lb_window *window, int from, int tag, lb_buffer into, _Atomic int *counter,
                      ompi_request_t *to_complete)
{
    transfer *in = track(window, (transfer){.weight = lb_buffer_size(into) +
                                                      OVERHEAD, /* the other side holds a copy */
                                            .counter = counter,
                                            .to_complete = to_complete});
    ++*counter;
    lb_osc_check(MCA_PML_CALL(
        irecv(into.address, into.count, into.type, from, tag, window->comm, &in->request)));
}

void lb_window_order(lb_window *window, int target, lb_order *order, const lb_buffer *result,
                     ompi_request_t *to_complete)
{
    lb_partner *partner = &window->partners[target];
    partner->unflushed = !result;
    if (result)
        lb_window_expect(window, target, LB_TAG_ANSWER, *result, &partner->awaited, to_complete);
    bool bulky = order->size > LB_ENVELOPE_SIZE;
    if (bulky) {
        lb_order *header = lb_malloc(sizeof *header);
        *header = *order;
        lb_window_send(window, target, LB_TAG_ENVELOPE, header, sizeof *header);
    }
    lb_window_send(window, target, bulky ? LB_TAG_BULK : LB_TAG_ENVELOPE, order, order->size);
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
        TAILQ_REMOVE(&window->transfers, each, next);
        free(each->bytes);
        free(each);
        count++;
    }
    return count;
}

void lb_window_wait(const _Atomic int *counter)
{
    while (*counter > 0)
        opal_progress();
}
