#include "ompi_config.h"

#include "mpi-plugin/hook/pml_observer.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/pml/base/pml_base_request.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/message/message.h"

#include "mpi-plugin/compat/compat.h"
#include "mpi-plugin/hook/message_trace.h"
#include "mpi-plugin/rank/profile.h"
#include "mpi-plugin/rank/sent_bytes.h"

static mca_pml_base_module_t pml;
static ompi_request_fns_t waits;

static void note_send(ompi_communicator_t *comm, int to, int tag, size_t size)
{
    const opal_proc_t *peer = &ompi_comm_peer_lookup(comm, to)->super;
    lb_message_trace_send(comm, to, tag, size);
    if (peer->proc_name.jobid != OPAL_PROC_MY_NAME.jobid ||
        peer->proc_name.vpid == OPAL_PROC_MY_NAME.vpid)
        return;
    lb_profile_send(peer->proc_name.vpid, size);
    if (!OPAL_PROC_ON_LOCAL_NODE(peer->proc_flags))
        lb_sent_bytes_add(peer->proc_name.vpid, size);
}

static int send_noted(const void *data, size_t count, ompi_datatype_t *type, int to, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    note_send(comm, to, tag, count * type->super.size);
    return pml.pml_send(data, count, type, to, tag, mode, comm);
}

static int isend_noted(const void *data, size_t count, ompi_datatype_t *type, int to, int tag,
                       mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                       ompi_request_t **request)
{
    note_send(comm, to, tag, count * type->super.size);
    return pml.pml_isend(data, count, type, to, tag, mode, comm, request);
}

/* MPI_Startall passes on a run of requests of any kind, and ob1 may replace a buffered one. */
static int start_noted(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        const mca_pml_base_request_t *each = (mca_pml_base_request_t *)requests[i];
        if (!each || requests[i]->req_type != OMPI_REQUEST_PML)
            continue;
        if (each->req_type == MCA_PML_REQUEST_SEND)
            note_send(each->req_comm, each->req_peer, each->req_tag,
                      each->req_count * each->req_datatype->super.size);
    }
    int result = pml.pml_start(count, requests);
    for (size_t i = 0; i < count; i++) {
        if (!requests[i] || requests[i]->req_type != OMPI_REQUEST_PML)
            continue;
        requests[i]->req_start = start_noted;
        if (((mca_pml_base_request_t *)requests[i])->req_type == MCA_PML_REQUEST_RECV)
            lb_message_trace_posted(requests[i]);
    }
    return result;
}

static int made_persistent(int result, ompi_request_t **request)
{
    if (result == OMPI_SUCCESS)
        (*request)->req_start = start_noted;
    return result;
}

static int posted(int result, ompi_request_t **request)
{
    if (result == OMPI_SUCCESS)
        lb_message_trace_posted(*request);
    return result;
}

/* A matching probe fixes the message's place in the order. ob1 receives it with the same request.
 */
static int probed(int result, ompi_message_t *message)
{
    if (result == OMPI_SUCCESS && message)
        lb_message_trace_posted(message->req_ptr);
    return result;
}

static int waited(int result, bool done)
{
    if (done) {
        lb_profile_wait();
        lb_message_trace_waited();
    }
    return result;
}

#define BUFFER void *data, size_t count, ompi_datatype_t *type
#define STATUS ompi_status_public_t *status

/* The program may have asked for no status. */
static int recv_noted(BUFFER, int from, int tag, ompi_communicator_t *comm, STATUS)
{
    ompi_status_public_t own = {.MPI_SOURCE = MPI_ANY_SOURCE};
    status = status ? status : &own;
    int result = pml.pml_recv(data, count, type, from, tag, comm, status);
    lb_message_trace_received(comm, status);
    return waited(result, true);
}

#define NOTED(name, parameters, call, note, argument)                                              \
    static int name parameters                                                                     \
    {                                                                                              \
        int result = call;                                                                         \
        return note(result, argument);                                                             \
    }

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ENVELOPE int peer, int tag, ompi_communicator_t *comm
#define MESSAGE ompi_message_t **message
#define REQUEST ompi_request_t **one
#define REQUESTS size_t count, ompi_request_t **all
NOTED(send_init_noted, (const BUFFER, int peer, int tag, mca_pml_base_send_mode_t mode,
                        ompi_communicator_t *comm, REQUEST),
      pml.pml_isend_init(data, count, type, peer, tag, mode, comm, one), made_persistent, one)
NOTED(recv_init_noted, (BUFFER, ENVELOPE, REQUEST),
      pml.pml_irecv_init(data, count, type, peer, tag, comm, one), made_persistent, one)
NOTED(irecv_noted, (BUFFER, ENVELOPE, REQUEST),
      pml.pml_irecv(data, count, type, peer, tag, comm, one), posted, one)
NOTED(mprobe_noted, (ENVELOPE, MESSAGE, STATUS),
      pml.pml_mprobe(peer, tag, comm, message, status), probed, *message)
NOTED(improbe_noted, (ENVELOPE, int *found, MESSAGE, STATUS),
      pml.pml_improbe(peer, tag, comm, found, message, status), probed, *found ? *message : NULL)
NOTED(mrecv_noted, (BUFFER, MESSAGE, STATUS),
      pml.pml_mrecv(data, count, type, message, status), waited, true)
NOTED(wait_noted, (REQUEST, STATUS), waits.req_wait(one, status), waited, true)
NOTED(wait_any_noted, (REQUESTS, int *which, STATUS),
      waits.req_wait_any(count, all, which, status), waited, true)
NOTED(wait_all_noted, (REQUESTS, STATUS), waits.req_wait_all(count, all, status), waited, true)
NOTED(wait_some_noted, (REQUESTS, int *done, int *which, STATUS),
      waits.req_wait_some(count, all, done, which, status), waited, true)
NOTED(test_noted, (REQUEST, int *done, STATUS), waits.req_test(one, done, status), waited, *done)
NOTED(test_any_noted, (REQUESTS, int *which, int *done, STATUS),
      waits.req_test_any(count, all, which, done, status), waited, *done)
NOTED(test_all_noted, (REQUESTS, int *done, STATUS),
      waits.req_test_all(count, all, done, status), waited, *done)
NOTED(test_some_noted, (REQUESTS, int *done, int *which, STATUS),
      waits.req_test_some(count, all, done, which, status), waited, *done > 0)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

void lb_pml_observer_begin(void)
{
    pml = mca_pml;
    mca_pml.pml_send = send_noted;
    mca_pml.pml_isend = isend_noted;
    mca_pml.pml_isend_init = send_init_noted;
    mca_pml.pml_recv = recv_noted;
    mca_pml.pml_irecv = irecv_noted;
    mca_pml.pml_irecv_init = recv_init_noted;
    mca_pml.pml_mrecv = mrecv_noted;
    mca_pml.pml_mprobe = mprobe_noted;
    mca_pml.pml_improbe = improbe_noted;
    waits = ompi_request_functions;
    ompi_request_functions =
        (ompi_request_fns_t){test_noted, test_any_noted, test_all_noted, test_some_noted,
                             wait_noted, wait_any_noted, wait_all_noted, wait_some_noted};
}

void lb_pml_observer_end(void)
{
    mca_pml = pml;
    ompi_request_functions = waits;
}
