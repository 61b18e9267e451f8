#include "testbed/init/protocol.h"

#include <string.h>

#include "common/ipc/channel.h"
#include "common/ipc/fd_message.h"

#define OPTIONAL_TEXT(T, name, ...)                                                                \
    LB_FIELD(T, name, .optional = true, .nullable = true, __VA_ARGS__)

// clang-format off
static const lb_record_type process_type = LB_RECORD_TYPE(lb_init_process,
    LB_FIELD(lb_init_process, daemon));

static const lb_record_type link_change_type = LB_RECORD_TYPE(lb_init_link_change,
    OPTIONAL_TEXT(lb_init_link_change, state),
    OPTIONAL_TEXT(lb_init_link_change, rate),
    OPTIONAL_TEXT(lb_init_link_change, delay),
    OPTIONAL_TEXT(lb_init_link_change, jitter),
    OPTIONAL_TEXT(lb_init_link_change, loss),
    OPTIONAL_TEXT(lb_init_link_change, queue),
    OPTIONAL_TEXT(lb_init_link_change, from));

static const lb_record_type link_type = LB_RECORD_TYPE(lb_init_link,
    OPTIONAL_TEXT(lb_init_link, name),
    LB_FIELD(lb_init_link, settings, .type = &link_change_type, .optional = true));

static const lb_record_type switch_type = LB_RECORD_TYPE(lb_init_switch,
    LB_FIELD(lb_init_switch, name),
    LB_FIELD(lb_init_switch, down));

static const lb_record_type traffic_type = LB_RECORD_TYPE(lb_init_traffic,
    LB_FIELD(lb_init_traffic, event));

static const lb_record_type capture_type = LB_RECORD_TYPE(lb_init_capture,
    LB_FIELD(lb_init_capture, name));

static const lb_record_type history_type = LB_RECORD_TYPE(lb_init_history,
    LB_FIELD(lb_init_history, since));

static const lb_record_type limit_type = LB_RECORD_TYPE(lb_init_limit,
    LB_FIELD(lb_init_limit, soft),
    LB_FIELD(lb_init_limit, hard));

static const lb_record_type spawn_type = LB_RECORD_TYPE(lb_init_spawn,
    LB_FIELD(lb_init_spawn, host, .is_bytes = true),
    LB_FIELD(lb_init_spawn, folder, .is_bytes = true),
    LB_LIST_FIELD(lb_init_spawn, argv, argc, .is_bytes = true),
    LB_LIST_FIELD(lb_init_spawn, environment, environment_count, .is_bytes = true),
    LB_FIELD(lb_init_spawn, umask),
    LB_LIST_FIELD(lb_init_spawn, limits, limit_count, .type = &limit_type),
    LB_FIELD(lb_init_spawn, uid),
    LB_FIELD(lb_init_spawn, gid),
    LB_LIST_FIELD(lb_init_spawn, descriptors, descriptor_count),
    LB_FIELD(lb_init_spawn, terminal));

static const lb_record_type signal_type = LB_RECORD_TYPE(lb_init_signal,
    LB_FIELD(lb_init_signal, number));

static const lb_record_type start_type = LB_RECORD_TYPE(lb_init_start,
    LB_FIELD(lb_init_start, detach, .optional = true));

static const lb_record_type machine_type = LB_RECORD_TYPE(lb_init_machine,
    LB_FIELD(lb_init_machine, number));

static const lb_record_type stopped_daemon_type = LB_RECORD_TYPE(lb_init_stopped_daemon,
    LB_FIELD(lb_init_stopped_daemon, name),
    LB_FIELD(lb_init_stopped_daemon, given_up));

static const lb_record_type description_type = LB_RECORD_TYPE(lb_init_description,
    LB_FIELD(lb_init_description, topology),
    LB_FIELD(lb_init_description, datapath),
    LB_FIELD(lb_init_description, dilation),
    LB_FIELD(lb_init_description, strict),
    LB_FIELD(lb_init_description, start),
    LB_LIST_FIELD(lb_init_description, owner, owner_count),
    LB_FIELD(lb_init_description, is_class, .optional = true),
    LB_FIELD(lb_init_description, is_member, .optional = true),
    LB_FIELD(lb_init_description, ready_since),
    LB_FIELD(lb_init_description, circuits),
    LB_FIELD(lb_init_description, plan),
    LB_LIST_FIELD(lb_init_description, placement, placement_count),
    LB_LIST_FIELD(lb_init_description, planned_for, planned_for_count),
    OPTIONAL_TEXT(lb_init_description, report, .is_bytes = true),
    OPTIONAL_TEXT(lb_init_description, profile, .is_bytes = true),
    OPTIONAL_TEXT(lb_init_description, trace, .is_bytes = true),
    LB_LIST_FIELD(lb_init_description, stopped, stopped_count, .type = &stopped_daemon_type));

static const lb_record_type clock_type = LB_RECORD_TYPE(lb_init_clock,
    LB_FIELD(lb_init_clock, now),
    LB_FIELD(lb_init_clock, turns),
    LB_FIELD(lb_init_clock, switch_questions),
    LB_FIELD(lb_init_clock, busy_until));

static const lb_record_type trace_type = LB_RECORD_TYPE(lb_init_trace,
    LB_FIELD(lb_init_trace, now),
    LB_FIELD(lb_init_trace, is_full));

static const lb_record_type links_type = LB_RECORD_TYPE(lb_init_links,
    LB_FIELD(lb_init_links, links),
    LB_FIELD(lb_init_links, changes, .optional = true, .nullable = true));

static const lb_record_type schedule_type = LB_RECORD_TYPE(lb_init_schedule,
    LB_FIELD(lb_init_schedule, json, .key = "schedule", .nullable = true));

static const lb_record_type exit_type = LB_RECORD_TYPE(lb_init_exit,
    LB_FIELD(lb_init_exit, status));

static const lb_record_type link_state_type = LB_RECORD_TYPE(lb_init_link_state,
    LB_FIELD(lb_init_link_state, name),
    LB_FIELD(lb_init_link_state, kind),
    LB_FIELD(lb_init_link_state, up),
    LB_FIELD(lb_init_link_state, description));

const lb_record_type lb_init_link_states_type = LB_RECORD_TYPE(lb_init_link_states,
    LB_LIST_FIELD(lb_init_link_states, links, count, .type = &link_state_type));

static const struct {
    const char *name;
    const lb_record_type *request, *reply; /* NULL where there are no members */
} operations[LB_INIT_OPERATION_COUNT] = {
    [LB_INIT_DESCRIBE]   = {"describe",   NULL,          &description_type},
    [LB_INIT_PROCESS]    = {"process",    &process_type, NULL},
    [LB_INIT_MANAGEMENT] = {"management", NULL,          &links_type},
    [LB_INIT_CLOCK]      = {"clock",      NULL,          &clock_type},
    [LB_INIT_EVIDENCE]   = {"evidence",   NULL,          NULL},
    [LB_INIT_LINK]       = {"link",       &link_type,    &links_type},
    [LB_INIT_SWITCH]     = {"switch",     &switch_type,  &links_type},
    [LB_INIT_TRAFFIC]    = {"traffic",    &traffic_type, NULL},
    [LB_INIT_CAPTURE]    = {"capture",    &capture_type, NULL},
    [LB_INIT_TRACE]      = {"trace",      NULL,          &trace_type},
    [LB_INIT_SCHEDULE]   = {"schedule",   NULL,          NULL},
    [LB_INIT_HISTORY]    = {"history",    &history_type, &schedule_type},
    [LB_INIT_SPAWN]      = {"spawn",      &spawn_type,   &exit_type},
    [LB_INIT_SIGNAL]     = {"signal",     &signal_type,  NULL},
    [LB_INIT_DOWN]       = {"down",       NULL,          NULL},
    [LB_INIT_START]      = {"start",      &start_type,   NULL},
    [LB_INIT_JOIN]       = {"join",       &machine_type, NULL},
    [LB_INIT_WORKER_SPOOL] = {"worker-spool", &machine_type, NULL},
};
// clang-format on

/* All members of the request's union begin where its first does. */
#define ARGUMENTS_OF(request) (&(request)->process)

/* Init and its clients are one program, so they can disagree only if their versions differ. */
static bool is_of_another_version(lb_error *error)
{
    return lb_fail(error, "another version of lambdabed started the cluster (%s); use that one",
                   error->text);
}

const char *lb_init_operation_name(lb_init_operation operation)
{
    return operations[operation].name;
}

bool lb_init_link_change_is_empty(const lb_init_link_change *change)
{
    return !change->state && !change->rate && !change->delay && !change->jitter && !change->loss &&
           !change->queue && !change->from;
}

json_t *lb_init_request_encode(const lb_init_request *request)
{
    const lb_record_type *type = operations[request->operation].request;
    json_t *message = type ? lb_record_encode(type, ARGUMENTS_OF(request)) : json_object();
    json_object_set_new(message, "op", json_string(operations[request->operation].name));
    return message;
}

bool lb_init_request_decode(const json_t *message, lb_init_request *request, lb_error *error)
{
    const char *name = json_string_value(json_object_get(message, "op"));
    memset(request, 0, sizeof *request);
    for (lb_init_operation each = 0; name && each < LB_INIT_OPERATION_COUNT; each++) {
        if (strcmp(operations[each].name, name) != 0)
            continue;
        const lb_record_type *type = operations[each].request;
        request->operation = each;
        return !type || lb_record_decode(type, message, ARGUMENTS_OF(request), error) ||
               is_of_another_version(error);
    }
    lb_fail(error, "it does not know the request");
    return is_of_another_version(error);
}

void lb_init_request_clear(lb_init_request *request)
{
    if (operations[request->operation].request)
        lb_record_clear(operations[request->operation].request, ARGUMENTS_OF(request));
}

json_t *lb_init_reply_encode(lb_init_operation operation, const lb_init_reply *reply)
{
    return reply ? lb_record_encode(operations[operation].reply, reply) : json_object();
}

bool lb_init_reply_decode(lb_init_operation operation, const json_t *message, lb_init_reply *reply,
                          lb_error *error)
{
    const lb_record_type *type = operations[operation].reply;
    memset(reply, 0, sizeof *reply);
    return !type || lb_record_decode(type, message, reply, error) || is_of_another_version(error);
}

void lb_init_reply_clear(lb_init_operation operation, lb_init_reply *reply)
{
    if (operations[operation].reply)
        lb_record_clear(operations[operation].reply, reply);
}

bool lb_init_send(int socket, const lb_init_request *request, lb_error *error)
{
    return lb_fd_message_send(socket, lb_init_request_encode(request), NULL, 0, error);
}

bool lb_init_call(int socket, const lb_init_request *request, lb_init_reply *reply, int *fd,
                  lb_error *error)
{
    if (reply)
        memset(reply, 0, sizeof *reply);
    json_t *message = lb_fd_message_call(socket, lb_init_request_encode(request), fd, error);
    bool ok =
        message && (!reply || lb_init_reply_decode(request->operation, message, reply, error));
    json_decref(message);
    return ok;
}

bool lb_init_join(int socket, uint32_t machine, int connection, lb_error *error)
{
    lb_init_request request = {.operation = LB_INIT_JOIN, .machine = {machine}};
    lb_fd_message reply = {0};
    bool joined =
        lb_fd_message_send(socket, lb_init_request_encode(&request), &connection, 1, error) &&
        lb_fd_message_receive(socket, LB_NEVER, &reply, error) && lb_reply_ok(reply.body, error);
    lb_fd_message_clear(&reply);
    return joined;
}

bool lb_init_link_states_decode(const lb_init_links *reply, lb_init_link_states *states,
                                lb_error *error)
{
    json_t *object = json_pack("{sO}", "links", reply->links);
    *states = (lb_init_link_states){0};
    bool decoded = lb_record_decode(&lb_init_link_states_type, object, states, error);
    json_decref(object);
    return decoded || is_of_another_version(error);
}
