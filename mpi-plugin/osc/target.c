/* The target's side: it executes commands. Doing one at a time, under the mutex, makes them
 * atomic. */
#include "mpi-plugin/osc/window.h"

#include "ompi/mca/pml/pml.h"

#include "common/memory.h"
#include "common/thread.h"

typedef struct lb_arrival {
    TAILQ_ENTRY(lb_arrival) next;
    int origin;
    lb_osc_command *command;
    ompi_request_t *bulk; /* NULL where the envelope held all */
} arrival;

static void release(arrival *done)
{
    free(done->command);
    free(done);
}

/* The reply goes last, for the origin takes it to mean that the update is in place. */
static void access_memory(lb_window *window, int origin, lb_osc_command *command)
{
    void *description = command->rest;
    lb_osc_buffer memory = {
        (void *)(uintptr_t)command->address, // NOLINT(performance-no-int-to-ptr): it is our own
        (size_t)command->count,
        ompi_datatype_create_from_packed_description(&description, ompi_proc_local())};
    if (!memory.type)
        lb_osc_abort(OMPI_ERR_OUT_OF_RESOURCE);
    const uint8_t *data = command->rest + command->type_size;
    size_t size = lb_osc_buffer_size(memory);
    void *before = command->kind == LB_OSC_UPDATE ? NULL : lb_malloc(size);
    if (before)
        lb_osc_buffer_pack(memory, before);
    if (command->kind != LB_OSC_COMPARE_AND_SWAP || memcmp(memory.address, data + size, size) == 0)
        lb_osc_buffer_update(memory, PMPI_Op_f2c(command->operation), data, command->data_size);
    if (before)
        lb_window_send(window, origin, LB_TAG_REPLY, before, size);
    OMPI_DATATYPE_RELEASE(memory.type);
}

/* A shared lock may pass a waiting exclusive one, or MPI_Win_lock_all could deadlock. */
static void grant_locks(lb_window *window)
{
    lb_assert_locked(&lb_osc_mutex);
    for (arrival *waiter = TAILQ_FIRST(&window->lock_queue), *next; waiter; waiter = next) {
        next = TAILQ_NEXT(waiter, next);
        bool exclusive = waiter->command->kind == LB_OSC_LOCK_EXCLUSIVE;
        if (window->lock_holders > 0 && (exclusive || window->lock_exclusive))
            continue;
        window->lock_holders++;
        window->lock_exclusive = exclusive;
        lb_window_send(window, waiter->origin, LB_TAG_REPLY, NULL, 0);
        TAILQ_REMOVE(&window->lock_queue, waiter, next);
        release(waiter);
    }
}

static void execute(lb_window *window, arrival *arrived)
{
    lb_osc_command_kind kind = arrived->command->kind;
    if (kind == LB_OSC_LOCK_SHARED || kind == LB_OSC_LOCK_EXCLUSIVE) {
        TAILQ_INSERT_TAIL(&window->lock_queue, arrived, next);
        grant_locks(window);
        return;
    }
    if (kind == LB_OSC_COMPLETE)
        window->completions_due--;
    else if (kind == LB_OSC_FLUSH || kind == LB_OSC_UNLOCK)
        lb_window_send(window, arrived->origin, LB_TAG_REPLY, NULL, 0);
    else
        access_memory(window, arrived->origin, arrived->command);
    release(arrived);
    if (kind == LB_OSC_UNLOCK) {
        assert(window->lock_holders > 0);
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
    lb_osc_command header;
    memcpy(&header, window->envelope, sizeof header);
    arrival *fresh = lb_malloc(sizeof *fresh);
    *fresh = (arrival){.origin = window->listening->req_status.MPI_SOURCE,
                       .command = lb_malloc(header.size)};
    if (header.size <= LB_ENVELOPE_SIZE)
        memcpy(fresh->command, window->envelope, header.size);
    else
        lb_osc_check(MCA_PML_CALL(irecv(fresh->command, header.size, MPI_BYTE, fresh->origin,
                                        LB_TAG_BULK, window->comm, &fresh->bulk)));
    TAILQ_INSERT_TAIL(&window->arrivals, fresh, next);
    ompi_request_free(&window->listening);
    lb_window_listen(window);
}

/* An epoch ends only once its replies have left, for the target may then stop making progress. */
static bool is_ready(const arrival *arrived, const lb_osc_peer *origin)
{
    if (arrived->bulk)
        return REQUEST_COMPLETE(arrived->bulk);
    return arrived->command->kind != LB_OSC_COMPLETE || origin->unsent_replies == 0;
}

/* Once an origin's command is not ready, its later ones are skipped for the rest of the pass. That
 * keeps each origin's commands in order without holding up the other origins. */
int lb_window_serve(lb_window *window)
{
    int count = 0;
    for (; REQUEST_COMPLETE(window->listening); count++)
        open_envelope(window);
    window->pass++;
    for (arrival *each = TAILQ_FIRST(&window->arrivals), *next; each; each = next) {
        next = TAILQ_NEXT(each, next);
        lb_osc_peer *origin = &window->peers[each->origin];
        if (!is_ready(each, origin))
            origin->blocked_in_pass = window->pass;
        if (origin->blocked_in_pass == window->pass)
            continue;
        atomic_thread_fence(memory_order_acquire);
        if (each->bulk)
            ompi_request_free(&each->bulk);
        TAILQ_REMOVE(&window->arrivals, each, next);
        execute(window, each);
        count++;
    }
    return count;
}
