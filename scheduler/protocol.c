#include "scheduler/protocol.h"

#include <string.h>
#include <sys/param.h>

#define OTHER_VERSION "another version of lambdabed started the cluster; use that one"

// clang-format off
static const char *const hold_names[] = {"none", "start", "crash", "deadlock", "mpi_error", NULL};
static const char *const state_names[] = {"busy", "waits", "finalizes", "reads", "unknown", NULL};
static const char *const service_names[] = {
    "none", "describe", "yield", "input", "main", "start", "crash", "mpi_error", NULL};

static const lb_record_type waits_type = LB_RECORD_TYPE(lb_gang_waits,
    LB_LIST_FIELD(lb_gang_waits, texts, count, .nullable = true));

static const lb_record_type held_type = LB_RECORD_TYPE(lb_gang_held,
    LB_FIELD(lb_gang_held, reason, .names = hold_names),
    LB_FIELD(lb_gang_held, rank),
    LB_FIELD(lb_gang_held, signal),
    LB_FIELD(lb_gang_held, waits, .type = &waits_type));

static const lb_record_type flight_type = LB_RECORD_TYPE(lb_flight,
    LB_FIELD(lb_flight, sent),
    LB_FIELD(lb_flight, received),
    LB_FIELD(lb_flight, unacknowledged),
    LB_FIELD(lb_flight, unsent),
    LB_FIELD(lb_flight, eager),
    LB_FIELD(lb_flight, round_trip));

static const lb_record_type probed_rank_type = LB_RECORD_TYPE(lb_gang_probed_rank,
    LB_FIELD(lb_gang_probed_rank, rank),
    LB_FIELD(lb_gang_probed_rank, state, .names = state_names),
    LB_FIELD(lb_gang_probed_rank, thread),
    LB_FIELD(lb_gang_probed_rank, text));

static const lb_record_type process_type = LB_RECORD_TYPE(lb_gang_process,
    LB_FIELD(lb_gang_process, process),
    LB_FIELD(lb_gang_process, thread));

/* The keys and their order are those of `jobs --json` and of the report. */
const lb_record_type lb_gang_job_record_type = LB_RECORD_TYPE(lb_gang_job_record,
    LB_FIELD(lb_gang_job_record, id),
    LB_FIELD(lb_gang_job_record, user),
    LB_FIELD(lb_gang_job_record, command, .nullable = true),
    LB_FIELD(lb_gang_job_record, ranks),
    LB_LIST_FIELD(lb_gang_job_record, partition, partition_size, .nullable = true),
    LB_FIELD(lb_gang_job_record, policy, .names = lb_gang_policy_names),
    LB_FIELD(lb_gang_job_record, quantum, .key = "quantum_seconds", .in_seconds = true),
    LB_FIELD(lb_gang_job_record, submitted),
    LB_FIELD(lb_gang_job_record, started, .nullable = true),
    LB_FIELD(lb_gang_job_record, ended, .nullable = true),
    LB_FIELD(lb_gang_job_record, exit_status, .nullable = true),
    LB_FIELD(lb_gang_job_record, state, .nullable = true, .optional = true),
    LB_FIELD(lb_gang_job_record, slices, .key = "turns", .nullable = true),
    LB_FIELD(lb_gang_job_record, run_time, .key = "run_seconds", .in_seconds = true,
             .nullable = true));

// NOLINTBEGIN(bugprone-macro-parentheses)
#define MESSAGE(...) LB_RECORD_TYPE(lb_gang_message, LB_FIELD(lb_gang_message, job), __VA_ARGS__)
#define FIELD(body, name, ...) LB_FIELD(lb_gang_message, body.name, .key = #name, __VA_ARGS__)
#define LIST(body, name, ...)                                                                      \
    LB_LIST_FIELD(lb_gang_message, body.name, body.count, .key = #name, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

static const struct {
    const char *name;
    lb_record_type type;
} ops[LB_GANG_OP_COUNT] = {
    [LB_GANG_NOTHING] = {"nothing", MESSAGE()},

    [LB_GANG_HELLO] = {"hello", MESSAGE(FIELD(hello, host))},
    [LB_GANG_JOINED] = {"joined", MESSAGE(FIELD(joined, rank), FIELD(joined, process))},
    [LB_GANG_LEFT] = {"left", MESSAGE(FIELD(left, rank))},
    [LB_GANG_CALL] = {"call", MESSAGE(
        FIELD(call, rank), FIELD(call, service, .names = service_names), FIELD(call, argument),
        FIELD(call, process), FIELD(call, thread))},
    [LB_GANG_INPUT] = {"input", MESSAGE()},
    [LB_GANG_FLIGHT] = {"flight", MESSAGE(
        FIELD(flight, drain), FIELD(flight, now, .type = &flight_type))},
    [LB_GANG_PROBED] = {"probed", MESSAGE(
        FIELD(probed, probe), FIELD(probed, signature), FIELD(probed, unreceived),
        FIELD(probed, flight, .type = &flight_type),
        LIST(probed, ranks, .type = &probed_rank_type))},

    [LB_GANG_RUN] = {"run", MESSAGE(FIELD(run, traced))},
    [LB_GANG_STOP] = {"stop", MESSAGE(
        FIELD(stop, traced), FIELD(stop, frozen), FIELD(stop, drain))},
    [LB_GANG_DRAINED] = {"drained", MESSAGE()},
    [LB_GANG_SIGNAL] = {"signal", MESSAGE(FIELD(signal, number), FIELD(signal, ends))},
    [LB_GANG_ANSWER] = {"answer", MESSAGE(FIELD(answer, service, .names = service_names))},
    [LB_GANG_PROBE] = {"probe", MESSAGE(FIELD(probe, number), FIELD(probe, with_flight))},

    [LB_GANG_SUBMIT] = {"submit", MESSAGE(
        FIELD(submit, ranks), FIELD(submit, command), FIELD(submit, hold, .names = hold_names),
        FIELD(submit, user))},
    [LB_GANG_SUSPEND] = {"suspend", MESSAGE()},
    [LB_GANG_RESUME] = {"resume", MESSAGE()},
    [LB_GANG_ENDED] = {"ended", MESSAGE(FIELD(ended, status))},

    [LB_GANG_PLACED] = {"placed", MESSAGE(FIELD(placed, first), FIELD(placed, count))},
    [LB_GANG_HELD] = {"held", MESSAGE(LB_FIELD(lb_gang_message, held, .type = &held_type))},
    [LB_GANG_END] = {"end", MESSAGE(
        FIELD(end, why, .nullable = true), FIELD(end, status), FIELD(end, signalled))},

    [LB_GANG_ATTACH] = {"attach", MESSAGE()},
    [LB_GANG_RUNNING] = {"running", MESSAGE(LIST(running, ranks))},
    [LB_GANG_REMIND] = {"remind", MESSAGE(FIELD(remind, after))},
    [LB_GANG_SYNC] = {"sync", MESSAGE()},

    [LB_GANG_ATTACHED] = {"attached", MESSAGE(
        LIST(attached, ranks, .type = &process_type), FIELD(attached, held, .type = &held_type))},
    [LB_GANG_SLICE] = {"slice", MESSAGE(FIELD(slice, on))},
    [LB_GANG_IDLE] = {"idle", MESSAGE(
        FIELD(idle, waits, .type = &waits_type), FIELD(idle, deadlock))},
    [LB_GANG_REMINDER] = {"reminder", MESSAGE()},

    [LB_GANG_LIST] = {"list", MESSAGE()},
    [LB_GANG_CANCEL] = {"cancel", MESSAGE()},
    [LB_GANG_CONFIGURE] = {"configure", MESSAGE(
        FIELD(configure, policy, .nullable = true), FIELD(configure, quantum, .nullable = true))},

    [LB_GANG_JOBS] = {"jobs", MESSAGE(LIST(jobs, all, .type = &lb_gang_job_record_type))},
    [LB_GANG_SETTINGS] = {"settings", MESSAGE(
        LB_FIELD(lb_gang_message, settings, .type = &lb_gang_settings_type))},
    [LB_GANG_DONE] = {"done", MESSAGE()},
    [LB_GANG_REFUSED] = {"refused", MESSAGE()},
};
// clang-format on

const char *lb_gang_op_name(lb_gang_op op)
{
    return ops[op].name;
}

json_t *lb_gang_encode(const lb_gang_message *message)
{
    if (message->op == LB_GANG_REFUSED)
        return lb_reply_from_error(&message->refused);
    json_t *json = lb_record_encode(&ops[message->op].type, message);
    json_object_set_new(json, "op", json_string(ops[message->op].name));
    return json;
}

bool lb_gang_decode(const json_t *json, lb_gang_message *message, lb_error *error)
{
    memset(message, 0, sizeof *message);
    if (json_is_false(json_object_get(json, "ok"))) {
        message->op = LB_GANG_REFUSED;
        return !lb_reply_ok(json, &message->refused);
    }
    const char *name = json_string_value(json_object_get(json, "op"));
    for (lb_gang_op op = LB_GANG_HELLO; name && op < LB_GANG_OP_COUNT; op++) {
        if (strcmp(name, ops[op].name) != 0)
            continue;
        message->op = op;
        return lb_record_decode(&ops[op].type, json, message, error) ||
               lb_fail(error, OTHER_VERSION " (in a message '%s', %s)", name, error->text);
    }
    return lb_fail(error, OTHER_VERSION);
}

void lb_gang_clear(lb_gang_message *message)
{
    lb_record_clear(&ops[message->op].type, message);
}

bool lb_gang_send(lb_channel *channel, const lb_gang_message *message, lb_error *error)
{
    json_t *json = lb_gang_encode(message);
    bool sent = lb_channel_send(channel, json, error);
    json_decref(json);
    return sent;
}

bool lb_gang_receive(lb_channel *channel, lb_time deadline, lb_gang_message *message,
                     lb_error *error)
{
    json_t *json = NULL;
    lb_error fault;
    *message = (lb_gang_message){.op = LB_GANG_NOTHING};
    bool ok = lb_channel_receive(channel, deadline, &json, error);
    if (json && !lb_gang_decode(json, message, &fault))
        *message = (lb_gang_message){.op = LB_GANG_REFUSED, .refused = fault};
    json_decref(json);
    return ok;
}

bool lb_gang_await(lb_channel *channel, lb_gang_op expected, lb_gang_message *reply,
                   lb_error *error)
{
    if (!lb_gang_receive(channel, LB_NEVER, reply, error))
        return false;
    if (reply->op == expected)
        return true;
    if (reply->op == LB_GANG_REFUSED)
        *error = reply->refused;
    else if (reply->op == LB_GANG_END)
        lb_fail(error, "job %u has ended", reply->job);
    else
        lb_fail(error, OTHER_VERSION);
    lb_gang_clear(reply);
    return false;
}

void lb_flight_add(lb_flight *sum, const lb_flight *more)
{
    sum->sent += more->sent;
    sum->received += more->received;
    sum->unacknowledged += more->unacknowledged;
    sum->unsent += more->unsent;
    sum->eager += more->eager;
    sum->round_trip = MAX(sum->round_trip, more->round_trip);
}

/* Either condition is enough. The totals agree sooner, before the last acknowledgement has come
 * back, but they never agree once one end of a connection has been closed. */
bool lb_flight_has_landed(const lb_flight *sum)
{
    return sum->eager == 0 && (sum->unacknowledged == 0 || sum->sent == sum->received);
}
