#include "ompi_config.h"

#include "mpi-plugin/hook/wait_tracker.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/pml/base/pml_base_request.h"
#include "ompi/mca/pml/pml.h"
#include "opal/mca/btl/btl.h"

#include "mpi-plugin/compat/compat.h"
#include "mpi-plugin/hook/unexpected_queue.h"

#define MAX_NAMED 3
#define MAX_UNMATCHED_LINES 6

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

static void count_fragment(LB_ARRIVAL_PARAMETERS)
{
    ++*count_of_activity;
    handlers[LB_ARRIVAL_TAG].cbfunc(LB_ARRIVAL_ARGUMENTS);
}

void lb_wait_tracker_begin(_Atomic uint64_t *activity)
{
    count_of_activity = activity;
    pml = mca_pml;
    mca_pml.pml_send = send_followed;
    mca_pml.pml_recv = recv_followed;
    mca_pml.pml_probe = probe_followed;
    mca_pml.pml_mprobe = mprobe_followed;
    lb_unexpected_queue_begin();
    waits = ompi_request_functions;
    ompi_request_functions.req_wait = wait_followed;
    ompi_request_functions.req_wait_any = wait_any_followed;
    ompi_request_functions.req_wait_all = wait_all_followed;
    ompi_request_functions.req_wait_some = wait_some_followed;
    for (size_t tag = 0; tag < MCA_BTL_TAG_MAX; tag++) {
        if (mca_btl_base_active_message_trigger[tag].cbfunc == count_fragment)
            continue;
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

static unsigned world_rank(ompi_communicator_t *comm, int peer)
{
    return ompi_comm_peer_lookup(comm, peer)->super.proc_name.vpid;
}

/* Open MPI names some communicators by their number itself, and leaves others without a name. */
static void print_comm(FILE *out, const ompi_communicator_t *comm)
{
    const char *name = comm->c_name;
    if (name && *name)
        fprintf(out, " on %s", name);
    else
        fprintf(out, " on communicator %u", lb_ompi_comm_id(comm));
}

/* Collectives have negative tags of their own. */
static void print_transfer(FILE *out, transfer what)
{
    char peer[24] = "any rank";
    if (what.peer >= 0)
        snprintf(peer, sizeof peer, "rank %u", world_rank(what.comm, what.peer));
    fprintf(out, what.sends ? " for %s to receive" : " for a message from %s", peer);
    if (what.tag >= 0)
        fprintf(out, " (tag %d)", what.tag);
    if (what.comm != MPI_COMM_WORLD)
        print_comm(out, what.comm);
}

/* Takes the next transfer that this thread waits for. `position` starts at 0. */
static bool next_transfer(size_t *position, transfer *found)
{
    if (current && current->one.comm) {
        *found = current->one;
        return (*position)++ == 0;
    }
    while (current && *position < current->count) {
        const ompi_request_t *request = current->requests[(*position)++];
        if (!request || request->req_type != OMPI_REQUEST_PML || REQUEST_COMPLETE(request))
            continue;
        const mca_pml_base_request_t *message = (const mca_pml_base_request_t *)request;
        *found = (transfer){message->req_type == MCA_PML_REQUEST_SEND, message->req_peer,
                            message->req_tag, message->req_comm};
        return true;
    }
    return false;
}

void lb_wait_tracker_print(FILE *out)
{
    size_t open = 0;
    transfer each;
    for (size_t position = 0; next_transfer(&position, &each);) {
        if (++open > MAX_NAMED)
            continue;
        fputs(open > 1 ? "," : "", out);
        print_transfer(out, each);
    }
    if (open > MAX_NAMED)
        fprintf(out, ", and %zu more", open - MAX_NAMED);
}

/* The one part of a message's envelope that keeps an awaited receive from matching it, or NULL. */
static const char *sole_difference(lb_unexpected_message message)
{
    transfer wanted;
    for (size_t position = 0; message.tag >= 0 && next_transfer(&position, &wanted);) {
        if (wanted.sends || wanted.tag < MPI_ANY_TAG)
            continue;
        bool comm = wanted.comm != message.comm;
        bool tag = wanted.tag != MPI_ANY_TAG && wanted.tag != message.tag;
        bool sender = wanted.peer >= 0 && world_rank(wanted.comm, wanted.peer) !=
                                              world_rank(message.comm, message.source);
        if (comm + tag + sender == 1)
            return comm ? "communicator" : tag ? "tag" : "sender";
    }
    return NULL;
}

/* Messages with the same envelope share a line. */
typedef struct {
    lb_unexpected_message envelope; /* with the size of all; only a visit may follow its `comm` */
    size_t count;
    char text[160];
} unmatched_line;

typedef struct {
    unmatched_line lines[MAX_UNMATCHED_LINES];
    size_t line_count, left_out;
    bool takes_near_misses; /* in this pass, or else the others */
} unmatched_list;

static unmatched_line line_for(lb_unexpected_message message, const char *difference)
{
    unmatched_line line = {message, .count = 1};
    FILE *out = fmemopen(line.text, sizeof line.text, "w");
    if (!out)
        return line;
    fprintf(out, " from rank %u", world_rank(message.comm, message.source));
    fprintf(out, message.tag >= 0 ? " (tag %d)" : " (of a collective)", message.tag);
    print_comm(out, message.comm);
    if (difference)
        fprintf(out, "; only the %s differs", difference);
    fclose(out);
    return line;
}

static void add_unmatched(void *context, lb_unexpected_message message)
{
    unmatched_list *list = context;
    const char *difference = sole_difference(message);
    if ((difference != NULL) != list->takes_near_misses)
        return;
    for (size_t i = 0; i < list->line_count; i++) {
        lb_unexpected_message *known = &list->lines[i].envelope;
        if (known->comm == message.comm && known->source == message.source &&
            known->tag == message.tag) {
            known->size += message.size;
            list->lines[i].count++;
            return;
        }
    }
    if (list->line_count == MAX_UNMATCHED_LINES)
        list->left_out++;
    else
        list->lines[list->line_count++] = line_for(message, difference);
}

void lb_wait_tracker_print_unmatched(FILE *out)
{
    unmatched_list list = {.takes_near_misses = true};
    lb_unexpected_queue_visit(add_unmatched, &list);
    list.takes_near_misses = false;
    lb_unexpected_queue_visit(add_unmatched, &list);
    for (const unmatched_line *line = list.lines; line < list.lines + list.line_count; line++) {
        size_t size = line->envelope.size;
        fprintf(out, "\n    unmatched: %zu byte%s", size, size == 1 ? "" : "s");
        if (line->count > 1)
            fprintf(out, " in %zu messages", line->count);
        fputs(line->text, out);
    }
    if (list.left_out)
        fprintf(out, "\n    unmatched: %zu more", list.left_out);
}
