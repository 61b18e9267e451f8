#include "ompi_config.h"

#include "mpi-plugin/progress/activity.h"

#include <stdatomic.h>

#include "ompi/mca/pml/pml.h"
#include "ompi/request/request.h"

static _Atomic unsigned activity;
static _Thread_local lb_wait_kind current;
static bool counting;
static mca_pml_base_module_t pml;
static ompi_request_fns_t waits;
static ompi_request_free_fn_t free_empty_request;

unsigned lb_activity_count(void)
{
    return activity;
}

void lb_activity_note(void)
{
    activity++;
}

lb_wait_kind lb_activity_wait(void)
{
    return current;
}

static lb_wait_kind kind_of_wait(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++)
        if (requests[i] &&
            (requests[i]->req_type == OMPI_REQUEST_IO || requests[i]->req_type == OMPI_REQUEST_GEN))
            return LB_WAIT_POLLS;
    return LB_WAIT_BLOCKS;
}

/* A collective among one rank gives the empty request, and freeing that is its only trace. */
static int counted_free(ompi_request_t **request)
{
    activity++;
    return free_empty_request(request);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPERATION(name, parameters, arguments)                                                     \
    static int counted_##name parameters                                                           \
    {                                                                                              \
        activity++;                                                                                \
        return pml.name arguments;                                                                 \
    }

#define WAIT(table, name, kind, parameters, arguments)                                             \
    static int counted_##name parameters                                                           \
    {                                                                                              \
        lb_wait_kind outer = current;                                                              \
        current = kind;                                                                            \
        activity++;                                                                                \
        int result = table.name arguments;                                                         \
        activity++;                                                                                \
        current = outer;                                                                           \
        return result;                                                                             \
    }

// clang-format off
#define DATA void *data, size_t count, struct ompi_datatype_t *type
#define COMM struct ompi_communicator_t *comm
#define SEND const DATA, int peer, int tag, mca_pml_base_send_mode_t mode, COMM
#define FROM int peer, int tag, COMM
#define MESSAGE struct ompi_message_t **message
#define STATUS ompi_status_public_t *status
#define ONE ompi_request_t **one
#define MANY size_t count, ompi_request_t **many
OPERATION(pml_add_comm, (COMM), (comm))
OPERATION(pml_start, (MANY), (count, many))
OPERATION(pml_isend, (SEND, ONE), (data, count, type, peer, tag, mode, comm, one))
OPERATION(pml_irecv, (DATA, FROM, ONE), (data, count, type, peer, tag, comm, one))
OPERATION(pml_imrecv, (DATA, MESSAGE, ONE), (data, count, type, message, one))
WAIT(pml, pml_send, LB_WAIT_BLOCKS, (SEND), (data, count, type, peer, tag, mode, comm))
WAIT(pml, pml_recv, LB_WAIT_BLOCKS, (DATA, FROM, STATUS),
     (data, count, type, peer, tag, comm, status))
WAIT(pml, pml_mrecv, LB_WAIT_BLOCKS, (DATA, MESSAGE, STATUS), (data, count, type, message, status))
WAIT(pml, pml_probe, LB_WAIT_BLOCKS, (FROM, STATUS), (peer, tag, comm, status))
WAIT(pml, pml_mprobe, LB_WAIT_BLOCKS, (FROM, MESSAGE, STATUS), (peer, tag, comm, message, status))
WAIT(waits, req_wait, kind_of_wait(1, one), (ONE, STATUS), (one, status))
WAIT(waits, req_wait_all, kind_of_wait(count, many), (MANY, STATUS), (count, many, status))
WAIT(waits, req_wait_any, kind_of_wait(count, many), (MANY, int *which, STATUS),
     (count, many, which, status))
WAIT(waits, req_wait_some, kind_of_wait(count, many), (MANY, int *done, int *which, STATUS),
     (count, many, done, which, status))
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

void lb_activity_begin(void)
{
    if (counting)
        return;
    counting = true;
    pml = mca_pml;
    mca_pml.pml_add_comm = counted_pml_add_comm;
    mca_pml.pml_start = counted_pml_start;
    mca_pml.pml_isend = counted_pml_isend;
    mca_pml.pml_irecv = counted_pml_irecv;
    mca_pml.pml_imrecv = counted_pml_imrecv;
    mca_pml.pml_send = counted_pml_send;
    mca_pml.pml_recv = counted_pml_recv;
    mca_pml.pml_mrecv = counted_pml_mrecv;
    mca_pml.pml_probe = counted_pml_probe;
    mca_pml.pml_mprobe = counted_pml_mprobe;
    waits = ompi_request_functions;
    ompi_request_functions.req_wait = counted_req_wait;
    ompi_request_functions.req_wait_all = counted_req_wait_all;
    ompi_request_functions.req_wait_any = counted_req_wait_any;
    ompi_request_functions.req_wait_some = counted_req_wait_some;
    free_empty_request = ompi_request_empty.req_free;
    ompi_request_empty.req_free = counted_free;
}

void lb_activity_end(void)
{
    if (!counting)
        return;
    counting = false;
    mca_pml = pml;
    ompi_request_functions = waits;
    ompi_request_empty.req_free = free_empty_request;
}
