/* The requests that a cluster's init answers, as records that init and its clients share.
 *
 * They travel as messages of common/ipc/fd_message.h, on init's socket or on the lifeline to the
 * command that started it. A client has one request open at a time, apart from LB_INIT_SIGNAL.
 *
 * To add an operation, give it a value here, a row in protocol.c and a handler in requests.c. */
#pragma once

#include "common/clock.h"
#include "common/record.h"

/* The comments name the members of lb_init_request and lb_init_reply that each one uses. */
typedef enum {
    LB_INIT_DESCRIBE,   /* -> description */
    LB_INIT_PROCESS,    /* process -> a pidfd of that daemon, if it is running */
    LB_INIT_MANAGEMENT, /* -> links: the management network's, as lb_counters_json has the others */
    LB_INIT_CLOCK,      /* -> clock */
    LB_INIT_EVIDENCE,   /* -> the object of lb_evidence_json */
    LB_INIT_LINK,       /* link -> links: as in testbed/init/link_settings.h */
    LB_INIT_SWITCH,     /* switch_change -> links: that switch's */
    LB_INIT_TRAFFIC,    /* traffic: starts it */
    LB_INIT_CAPTURE,    /* capture -> a stream of that link's frames, as in clock/control.h */
    /* -> trace, and the spool, with all that has been recorded so far. A trace is recorded from the
     * first such request until every connection that has made one has closed. */
    LB_INIT_TRACE,
    LB_INIT_SCHEDULE, /* Starts the gang scheduler, unless it is running. */
    LB_INIT_HISTORY,  /* history -> schedule: the jobs that the client may see */

    /* spawn -> exit, once the command has ended. It is killed if the connection closes first. */
    LB_INIT_SPAWN,
    /* signal: for this connection's command. There is no reply. */
    LB_INIT_SIGNAL,
    /* Init ends, after the command of `run` if there is one. There is no reply. */
    LB_INIT_DOWN,
    /* start: sent on the lifeline once the network carries traffic. Init starts the command of
     * `run`, and replies as to LB_INIT_SPAWN. Without such a command it replies at once. */
    LB_INIT_START,
    /* machine, and the socket to it: sent on the lifeline, before the start. */
    LB_INIT_JOIN,
    LB_INIT_WORKER_SPOOL, /* machine -> a socket, on which that worker answers LB_PEER_SPOOL */
    LB_INIT_OPERATION_COUNT
} lb_init_operation;

typedef struct {
    const char *daemon;
} lb_init_process;

/* Each is the text that the user wrote, or NULL to leave that setting as it is. */
typedef struct {
    const char *state; /* "up" or "down" */
    const char *rate, *delay, *jitter, *loss, *queue;
    const char *from; /* the end whose sending direction they apply to; NULL for both */
} lb_init_link_change;

bool lb_init_link_change_is_empty(const lb_init_link_change *change);

typedef struct {
    const char *name; /* NULL asks for all links, and for their changes so far */
    lb_init_link_change settings;
} lb_init_link;

typedef struct {
    const char *name;
    bool down;
} lb_init_switch;

typedef struct {
    uint32_t event; /* its place among the topology's */
} lb_init_traffic;

typedef struct {
    const char *name; /* of a link */
} lb_init_capture;

typedef struct {
    lb_time since;
} lb_init_history;

typedef struct {
    long long soft, hard; /* the bits of an rlim_t */
} lb_init_limit;

typedef struct {
    const char *host, *folder;
    char **argv, **environment; /* Both end with NULL once they are decoded. */
    size_t argc, environment_count;
    uint32_t umask;
    lb_init_limit *limits; /* by the number of the resource */
    size_t limit_count;
    uint32_t uid, gid;     /* Init believes these only from root. */
    uint32_t *descriptors; /* the number that each attached descriptor is to have */
    size_t descriptor_count;
    bool terminal; /* Standard input becomes the command's controlling terminal. */
} lb_init_spawn;

typedef struct {
    int number;
} lb_init_signal;

typedef struct {
    bool detach; /* Init outlives the lifeline. */
} lb_init_start;

typedef struct {
    uint32_t number;
} lb_init_machine;

typedef struct {
    lb_init_operation operation;
    union {
        lb_init_process process;
        lb_init_link link;
        lb_init_switch switch_change;
        lb_init_traffic traffic;
        lb_init_capture capture;
        lb_init_history history;
        lb_init_spawn spawn;
        lb_init_signal signal;
        lb_init_start start;
        lb_init_machine machine;
    };
} lb_init_request;

typedef struct {
    const char *name;
    bool given_up; /* Otherwise it is about to be started. */
} lb_init_stopped_daemon;

typedef struct {
    const char *topology, *datapath, *plan; /* their names */
    double dilation;
    bool strict;
    uint32_t circuits; /* the budget */
    uint32_t *owner;   /* the user's id, and then the group's */
    size_t owner_count;
    bool is_class, is_member; /* The second is about the client that has asked. */
    lb_time ready_since;      /* real time; 0 during start-up */
    json_t *start;            /* the evidence at that time, for lb_evidence_decode */
    const char **placement;   /* the host of each rank, for as many ranks as there are slots */
    size_t placement_count;
    const char **planned_for; /* the same for a plan file, if its circuits depend on that */
    size_t planned_for_count;
    const char *report, *profile, *trace; /* the paths to which `down` writes, or NULL */
    lb_init_stopped_daemon *stopped;
    size_t stopped_count;
} lb_init_description;

typedef struct {
    lb_time now; /* emulated */
    uint64_t turns, switch_questions;
    lb_time busy_until; /* of the links, as in clock/control.h */
} lb_init_clock;

typedef struct {
    lb_time now;
    bool is_full; /* Records have been lost for lack of room. */
} lb_init_trace;

/* These arrays go into reports and the output of --json as they are. */
typedef struct {
    json_t *links;
    json_t *changes; /* NULL unless LB_INIT_LINK asked for all links */
} lb_init_links;

typedef struct {
    json_t *json; /* as from lb_history_read */
} lb_init_schedule;

typedef struct {
    int status; /* as a shell would give it */
} lb_init_exit;

typedef union {
    lb_init_description description;
    lb_init_clock clock;
    lb_init_trace trace;
    lb_init_links links;
    lb_init_schedule schedule;
    lb_init_exit exit;
} lb_init_reply;

const char *lb_init_operation_name(lb_init_operation operation);

json_t *lb_init_request_encode(const lb_init_request *request);
bool lb_init_request_decode(const json_t *message, lb_init_request *request, lb_error *error);
void lb_init_request_clear(lb_init_request *request); /* one that was decoded */

/* `reply` is NULL for an operation whose reply has no members. The result lacks "ok". */
json_t *lb_init_reply_encode(lb_init_operation operation, const lb_init_reply *reply);
bool lb_init_reply_decode(lb_init_operation operation, const json_t *message, lb_init_reply *reply,
                          lb_error *error);
void lb_init_reply_clear(lb_init_operation operation, lb_init_reply *reply);

/* Sends a request, and does not wait. */
bool lb_init_send(int socket, const lb_init_request *request, lb_error *error);

/* Sends a request and waits for its reply, which the caller clears, and for the reply's descriptor.
 * Both `reply` and `fd` may be NULL. */
bool lb_init_call(int socket, const lb_init_request *request, lb_init_reply *reply, int *fd,
                  lb_error *error);

/* Makes the request LB_INIT_JOIN with the connection to that machine. */
bool lb_init_join(int socket, uint32_t machine, int connection, lb_error *error);

/* The part of LB_INIT_LINK's `links` that programs act on. The caller clears the record. */
typedef struct {
    char *name, *kind, *description;
    bool up;
} lb_init_link_state;

typedef struct {
    lb_init_link_state *links;
    size_t count;
} lb_init_link_states;
extern const lb_record_type lb_init_link_states_type;

bool lb_init_link_states_decode(const lb_init_links *reply, lb_init_link_states *states,
                                lb_error *error);
