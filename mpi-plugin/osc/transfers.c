/* The messages that a window has under way. */
#include "mpi-plugin/osc/window.h"

#include "ompi/mca/pml/pml.h"

#include "common/log.h"
#include "common/memory.h"
#include "mpi-plugin/compat/compat.h"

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
    in.counter = &window->peers[from].replies_due;
    lb_osc_check(MCA_PML_CALL(irecv(into.address, into.count, into.type, from, tag, window->comm,
                                    &track(window, in)->request)));
}

void lb_window_send(lb_window *window, int to, int tag, void *bytes, size_t size)
{
    start_send(window, to, tag, size,
               (transfer){.bytes = bytes, .counter = &window->peers[to].unsent_replies});
}

void lb_window_expect_post(lb_window *window, int target)
{
    start_receive(window, target, LB_TAG_POST, lb_bytes_at(NULL, 0), (transfer){0});
}

static size_t weight_of(const lb_osc_command *command, size_t size)
{
    return command->kind < LB_OSC_COMPLETE ? size + OVERHEAD : 0;
}

static void send_command(lb_window *window, int target, int tag, lb_osc_command *command,
                         size_t size)
{
    start_send(window, target, tag, size,
               (transfer){.bytes = command,
                          .weight = weight_of(command, size),
                          .counter = &window->peers[target].unsent_commands});
}

void lb_window_send_command(lb_window *window, int target, lb_osc_command *command,
                            const lb_osc_buffer *result, ompi_request_t *to_complete)
{
    window->peers[target].unflushed = command->kind == LB_OSC_UPDATE;
    if (result) /* It counts as buffered, for the target holds a copy. */
        start_receive(window, target, LB_TAG_REPLY, *result,
                      (transfer){.weight = weight_of(command, lb_osc_buffer_size(*result)),
                                 .to_complete = to_complete});
    bool bulky = command->size > LB_ENVELOPE_SIZE;
    if (bulky) {
        lb_osc_command *header = lb_malloc(sizeof *header);
        *header = *command;
        send_command(window, target, LB_TAG_ENVELOPE, header, sizeof *header);
    }
    send_command(window, target, bulky ? LB_TAG_BULK : LB_TAG_ENVELOPE, command, command->size);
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
