#include "ompi_config.h"

#include "mpi-plugin/hook/message_trace.h"

#include <sys/queue.h>

#include "ompi/mca/pml/base/pml_base_request.h"

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "mpi-plugin/compat/compat.h"

typedef struct pending_receive {
    TAILQ_ENTRY(pending_receive) next;
    ompi_request_t *request;
} pending_receive;

static TAILQ_HEAD(, pending_receive) pending = TAILQ_HEAD_INITIALIZER(pending); /* as posted */
static _Atomic size_t persistent_count;                                         /* among those */
static ompi_request_free_fn_t free_request;

/* A mutex would take turns on the clock, and so change the times that are being recorded. */
static atomic_flag is_locked = ATOMIC_FLAG_INIT;

static void lock(void)
{
    while (atomic_flag_test_and_set(&is_locked))
        continue;
}

static void unlock(void)
{
    atomic_flag_clear(&is_locked);
}

static void record(lb_spool_kind kind, ompi_communicator_t *comm, int peer, int tag, size_t size,
                   uint32_t overtaken)
{
    opal_process_name_t name = ompi_comm_peer_lookup(comm, peer)->super.proc_name;
    lb_virtual_time()->trace((lb_spool_record){
        0, kind, overtaken, .message = {name.jobid, name.vpid, lb_ompi_comm_id(comm), tag, size}});
}

void lb_message_trace_send(ompi_communicator_t *comm, int to, int tag, size_t size)
{
    if (lb_virtual_time()->is_traced())
        record(LB_SPOOL_SEND, comm, to, tag, size, 0);
}

static ompi_communicator_t *comm_of(const ompi_request_t *request)
{
    return ((const mca_pml_base_request_t *)request)->req_comm;
}

/* ob1 sets a request's source and tag when it matches a message. Until then the tag is MPI_ANY_TAG.
 * `own` is the receive's place among the pending ones, or NULL for their end. */
static void record_receive(ompi_communicator_t *comm, const ompi_status_public_t *status,
                           const pending_receive *own)
{
    if (status->MPI_SOURCE < 0 || status->MPI_TAG == MPI_ANY_TAG || status->_cancelled)
        return;
    uint32_t overtaken = 0;
    for (const pending_receive *one = TAILQ_FIRST(&pending); one != own;
         one = TAILQ_NEXT(one, next))
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see TAILQ_REMOVE unlink an item
        overtaken += comm_of(one->request) == comm &&
                     one->request->req_status.MPI_SOURCE == status->MPI_SOURCE &&
                     one->request->req_status.MPI_TAG == status->MPI_TAG;
    record(LB_SPOOL_RECEIVE, comm, status->MPI_SOURCE, status->MPI_TAG, status->_ucount, overtaken);
}

void lb_message_trace_received(ompi_communicator_t *comm, const ompi_status_public_t *status)
{
    if (!lb_virtual_time()->is_traced())
        return;
    lock();
    record_receive(comm, status, NULL);
    unlock();
}

static void complete(pending_receive *one)
{
    record_receive(comm_of(one->request), &one->request->req_status, one);
    persistent_count -= one->request->req_persistent;
    TAILQ_REMOVE(&pending, one, next);
    free(one);
}

/* Whoever completes an ordinary request frees it, be it a wait, a collective or a window. */
static int record_and_free(ompi_request_t **request)
{
    lock();
    pending_receive *one = TAILQ_FIRST(&pending);
    while (one && one->request != *request)
        one = TAILQ_NEXT(one, next);
    if (one)
        complete(one);
    unlock();
    (*request)->req_free = free_request;
    return free_request(request);
}

void lb_message_trace_posted(ompi_request_t *request)
{
    if (!lb_virtual_time()->is_traced())
        return;
    pending_receive *fresh = lb_malloc(sizeof *fresh);
    fresh->request = request;
    lock();
    if (request->req_free != record_and_free)
        free_request = request->req_free;
    request->req_free = record_and_free;
    persistent_count += request->req_persistent;
    TAILQ_INSERT_TAIL(&pending, fresh, next);
    unlock();
}

/* A persistent request is not freed, but becomes inactive. */
void lb_message_trace_waited(void)
{
    if (!persistent_count)
        return;
    lock();
    for (pending_receive *one = TAILQ_FIRST(&pending), *after = NULL; one; one = after) {
        after = TAILQ_NEXT(one, next);
        if (one->request->req_persistent && one->request->req_state == OMPI_REQUEST_INACTIVE)
            complete(one);
    }
    unlock();
}
