#include "ompi_config.h"

#include "mpi-plugin/hook/wait_tracker.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/pml/base/pml_base_request.h"
#include "ompi/mca/pml/pml.h"
#include "opal/mca/btl/btl.h"

#define MAX_NAMED 3

typedef struct {
    bool sends;
    int peer, tag;
    ompi_communicator_t *comm; /* NULL for none */
} transfer;

typedef struct {
    transfer one;
    size_t count;
    ompi_request_t **requests;
} wait;

static _Thread_local const wait *current;
static _Atomic uint64_t *count_of_activity;
static mca_pml_base_module_t pml;
static ompi_request_fns_t waits;
static mca_btl_active_message_callback_t handlers[MCA_BTL_TAG_MAX];

#define FOLLOWED(name, parameters, call, ...)                                                      \
    static int name parameters                                                                     \
    {                                                                                              \
        const wait *outer = current;                                                               \
        current = &(wait){__VA_ARGS__};                                                            \
        ++*count_of_activity;                                                                      \
        int result = call;                                                                         \
        current = outer;                                                                           \
        return result;                                                                             \
    }

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STATUS ompi_status_public_t *status
#define REQUESTS size_t count, ompi_request_t **all
#define ENVELOPE int peer, int tag, ompi_communicator_t *comm
FOLLOWED(send_followed, (const void *data, size_t count, struct ompi_datatype_t *type, int peer,
                         int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm),
         pml.pml_send(data, count, type, peer, tag, mode, comm), .one = {true, peer, tag, comm})
FOLLOWED(recv_followed, (void *data, size_t count, struct ompi_datatype_t *type, ENVELOPE, STATUS),
         pml.pml_recv(data, count, type, peer, tag, comm, status), .one = {false, peer, tag, comm})
FOLLOWED(probe_followed, (ENVELOPE, STATUS), pml.pml_probe(peer, tag, comm, status),
         .one = {false, peer, tag, comm})
FOLLOWED(mprobe_followed, (ENVELOPE, struct ompi_message_t **message, STATUS),
         pml.pml_mprobe(peer, tag, comm, message, status), .one = {false, peer, tag, comm})
FOLLOWED(wait_followed, (ompi_request_t **one, STATUS), waits.req_wait(one, status),
         .count = 1, .requests = one)
FOLLOWED(wait_any_followed, (REQUESTS, int *which, STATUS),
         waits.req_wait_any(count, all, which, status), .count = count, .requests = all)
FOLLOWED(wait_all_followed, (REQUESTS, STATUS), waits.req_wait_all(count, all, status),
         .count = count, .requests = all)
FOLLOWED(wait_some_followed, (REQUESTS, int *done, int *which, STATUS),
         waits.req_wait_some(count, all, done, which, status), .count = count, .requests = all)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

static void count_fragment(mca_btl_base_module_t *btl, mca_btl_base_tag_t tag,
                           mca_btl_base_descriptor_t *descriptor, void *context)
{
    ++*count_of_activity;
    handlers[tag].cbfunc(btl, tag, descriptor, context);
}

void lb_wait_tracker_begin(_Atomic uint64_t *activity)
{
    count_of_activity = activity;
    pml = mca_pml;
    mca_pml.pml_send = send_followed;
    mca_pml.pml_recv = recv_followed;
    mca_pml.pml_probe = probe_followed;
    mca_pml.pml_mprobe = mprobe_followed;
    waits = ompi_request_functions;
    ompi_request_functions.req_wait = wait_followed;
    ompi_request_functions.req_wait_any = wait_any_followed;
    ompi_request_functions.req_wait_all = wait_all_followed;
    ompi_request_functions.req_wait_some = wait_some_followed;
    for (size_t tag = 0; tag < MCA_BTL_TAG_MAX; tag++) {
        handlers[tag] = mca_btl_base_active_message_trigger[tag];
        if (handlers[tag].cbfunc)
            mca_btl_base_active_message_trigger[tag].cbfunc = count_fragment;
    }
}

void lb_wait_tracker_end(void)
{
    mca_pml = pml;
    ompi_request_functions = waits;
}

/* Collectives have negative tags of their own. */
static void print_transfer(FILE *out, transfer what)
{
    char peer[24] = "any rank";
    if (what.peer >= 0)
        snprintf(peer, sizeof peer, "rank %u",
                 ompi_comm_peer_lookup(what.comm, what.peer)->super.proc_name.vpid);
    fprintf(out, what.sends ? " for %s to receive" : " for a message from %s", peer);
    if (what.tag >= 0)
        fprintf(out, " (tag %d)", what.tag);
    if (what.comm != MPI_COMM_WORLD)
        fprintf(out, " on %s", *what.comm->c_name ? what.comm->c_name : "another communicator");
}

void lb_wait_tracker_print(FILE *out)
{
    if (current && current->one.comm)
        print_transfer(out, current->one);
    size_t open = 0;
    for (size_t i = 0; current && i < current->count; i++) {
        const ompi_request_t *request = current->requests[i];
        if (!request || request->req_type != OMPI_REQUEST_PML || REQUEST_COMPLETE(request) ||
            ++open > MAX_NAMED)
            continue;
        const mca_pml_base_request_t *message = (const mca_pml_base_request_t *)request;
        fputs(open > 1 ? "," : "", out);
        print_transfer(out, (transfer){message->req_type == MCA_PML_REQUEST_SEND, message->req_peer,
                                       message->req_tag, message->req_comm});
    }
    if (open > MAX_NAMED)
        fprintf(out, ", and %zu more", open - MAX_NAMED);
}
