/* The scheduler on the head node speaks lines of JSON (common/ipc/channel.h). Each has an "op", and
 * "job" where it is about one. The scheduler and the daemons are on the cluster's clock.
 *
 * From a host's daemon:
 *   hello    "host"
 *   joined   "rank", "process"          left   "rank"
 *   call     "rank", "service", "argument", "process", "thread"
 *   input    some has come for a rank that was said to wait for it
 *   flight   "round", and an lb_flight: during a drain, whenever that changes
 *   probed   "probe", "signature", "unreceived", "ranks": [[rank, stance, thread, text]], and an
 *            lb_flight if one was asked for
 * To it:
 *   run, stop ("round")                 with "traced" if a debugger has the ranks, which then get
 * no signal, and "frozen" if it has set some running drained, signal ("number"), answer
 * ("service"), probe ("probe", "flight")
 *
 * From a front end, whose job ends when its connection closes:
 *   submit   "ranks", "command", "hold": an lb_hold -> "job"
 *   suspend, resume, signal ("number", "ends"), ended ("status")
 * To it:
 *   placed   "first", "count": the hosts to launch on
 *   held     "hold"; for a crash "rank" and "signal"; for a deadlock "waits": a text for each rank
 *   end      "why", "status"; with "signalled" if the ranks have been told to
 *
 * From a debugger, which has the job until its connection closes:
 *   attach   -> "ranks": [[process, thread]], once they are all stopped, and what "held" has
 *   want     "ranks": those that it would run; with none, the job gives up its turns
 *   remind   "after": so much of the job's own time, in place of any earlier such request
 * To it:
 *   turn     "on"                       idle   "waits", "deadlock": all that run wait
 *   reminder                            end    the job has been killed
 *
 * From anyone:
 *   jobs     -> "jobs"                  cancel -> a reply, once the job's processes are gone
 *   settings "policy", "quantum", both optional -> both */
#pragma once

#include "common/clock.h"
#include "common/error.h"
#include "common/json.h"

#define LB_SCHEDULER_SOCKET "head" /* in the folder of the daemons' sockets */
#define LB_GANG_LISTENER_FD 3

#define LB_DEFAULT_QUANTUM (100 * LB_MILLISECOND)
#define LB_MIN_QUANTUM LB_MILLISECOND
#define LB_MAX_QUANTUM (3600 * LB_SECOND)
#define LB_MAX_JOBS 1000 /* at one time */
#define LB_SHUTDOWN_GRACE (3 * LB_SECOND)

enum {
    LB_EXIT_RELEASED = 100, /* of the debugger: the job has ended by itself, or goes on */
    LB_EXIT_DEADLOCK = 122
};

typedef enum {
    LB_POLICY_GANG,
    LB_POLICY_FCFS
} lb_policy;

typedef struct {
    lb_policy policy;
    lb_time quantum;
} lb_gang_settings;

/* Why a job is kept for a debugger. */
typedef enum {
    LB_HOLD_NONE,
    LB_HOLD_START,
    LB_HOLD_CRASH,
    LB_HOLD_DEADLOCK
} lb_hold;

/* A job's TCP connections on the emulated networks, on one host or added up. */
typedef struct {
    int64_t sent, received; /* bytes, each counted once */
    int64_t unacknowledged; /* connections that have such bytes, */
    int64_t unsent;         /* that have bytes which have not left, */
    int64_t eager;          /* and that will send more without their process */
    lb_time round_trip;     /* the longest of those with unacknowledged bytes */
} lb_flight;

const char *lb_policy_name(lb_policy policy);

/* Each text may be NULL, and then changes nothing. */
bool lb_gang_settings_parse(const char *policy, const char *quantum, lb_gang_settings *settings,
                            lb_error *error);

json_t *lb_flight_json(const lb_flight *flight);
lb_flight lb_flight_from_json(const json_t *array);
void lb_flight_add(lb_flight *sum, const lb_flight *more);

/* Whether every byte rests in a kernel's buffers, at its sender or at its receiver. */
bool lb_flight_has_landed(const lb_flight *sum);

/* {"op": op, "job": job} */
json_t *lb_gang_message(const char *op, uint32_t job);

/* Adds members to a message, given as to json_pack, and returns it. */
json_t *lb_gang_with(json_t *message, const char *format, ...);

/* Prints "waits" by groups of ranks. */
void lb_waits_print(FILE *out, const json_t *waits);
