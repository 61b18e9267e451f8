/* The messages between the gang scheduler on the head node and its peers: a daemon on each host, a
 * front end for each job, debuggers, and the commands `jobs`, `cancel` and `scheduler`.
 *
 * On a socket, a message is one line of JSON with "op", "job" and the members of its body. To add
 * one, give it an op and a body here, and a row in protocol.c. The scheduler and the daemons are on
 * the cluster's clock, so a reply takes no emulated time, but may take any real time. */
#pragma once

#include "common/abi/request_page.h"
#include "common/ipc/channel.h"
#include "scheduler/settings.h"

#define LB_SCHEDULER_SOCKET "head" /* in the folder of the daemons' sockets */
#define LB_GANG_LISTENER_FD 3

#define LB_MAX_JOBS 1000         /* at one time */
#define LB_MAX_JOBS_OF_MEMBER 16 /* so that one member of a class cannot crowd the others out */
#define LB_SHUTDOWN_GRACE (3 * LB_SECOND)
#define LB_GANG_UNKNOWN (-1) /* a time, a status or a count that a record does not have */

enum {
    LB_EXIT_RELEASED = 100, /* of the debugger: the job has ended by itself, or goes on */
    LB_EXIT_DEADLOCK = 122
};

/* An op's body is the member of lb_gang_message with the same name, if there is one. */
typedef enum {
    LB_GANG_NOTHING,

    /* Events, from a host's daemon. */
    LB_GANG_HELLO,
    LB_GANG_JOINED,
    LB_GANG_LEFT,
    LB_GANG_CALL,   /* A rank has called a service. */
    LB_GANG_INPUT,  /* A rank that was reported to wait for input can go on. */
    LB_GANG_FLIGHT, /* It is sent during a drain, whenever it changes. */
    LB_GANG_PROBED,

    /* Commands, to a host's daemon. */
    LB_GANG_RUN,
    LB_GANG_STOP,
    LB_GANG_DRAINED,
    LB_GANG_SIGNAL, /* A front end sends it too. */
    LB_GANG_ANSWER, /* Answers all open calls for a service. */
    LB_GANG_PROBE,

    /* From a front end, whose job is killed when its connection closes. */
    LB_GANG_SUBMIT, /* The reply is DONE, with the job's number. */
    LB_GANG_SUSPEND,
    LB_GANG_RESUME,
    LB_GANG_ENDED, /* The reply is DONE, once the end is in the history. */

    /* To a front end. */
    LB_GANG_PLACED,
    LB_GANG_HELD,
    LB_GANG_END, /* A debugger gets it too, when the job has been killed. */

    /* From a debugger, which has the job until its connection closes. */
    LB_GANG_ATTACH, /* The reply is ATTACHED, once all ranks are stopped. */
    LB_GANG_RUNNING,
    LB_GANG_REMIND, /* It replaces any earlier one. */
    LB_GANG_SYNC,   /* It comes back behind all that the scheduler has sent before. */

    /* To a debugger. */
    LB_GANG_ATTACHED,
    LB_GANG_SLICE, /* The job's time slice has begun or ended. */
    LB_GANG_IDLE,  /* All ranks that the debugger runs are waiting. */
    LB_GANG_REMINDER,

    /* From any client. */
    LB_GANG_LIST,      /* The reply is JOBS. */
    LB_GANG_CANCEL,    /* The reply is DONE, once the job's processes are gone. */
    LB_GANG_CONFIGURE, /* The reply is SETTINGS. */

    /* Replies. */
    LB_GANG_JOBS,
    LB_GANG_SETTINGS,
    LB_GANG_DONE,
    LB_GANG_REFUSED, /* It has the form of lb_reply_from_error. */
    LB_GANG_OP_COUNT
} lb_gang_op;

/* Why a job is held for a debugger. */
typedef enum {
    LB_HOLD_NONE,
    LB_HOLD_START,
    LB_HOLD_CRASH,
    LB_HOLD_DEADLOCK,
    LB_HOLD_MPI_ERROR /* A job that wants to be held for a crash is held for this too. */
} lb_hold;

/* What each rank waits for, in words; NULL for a rank that has not said. */
typedef struct {
    char **texts;
    size_t count;
} lb_gang_waits;

typedef struct {
    lb_hold reason;
    int32_t rank, signal; /* of a crash */
    lb_gang_waits waits;  /* of a deadlock */
} lb_gang_held;

/* The data in flight on a job's TCP connections over the emulated networks, on one host or all. */
typedef struct {
    int64_t sent, received; /* bytes, without retransmissions */
    int64_t unacknowledged; /* connections with bytes that are not acknowledged */
    int64_t unsent;         /* connections with bytes that have not left */
    int64_t eager;          /* those of them that can send while the rank is stopped */
    lb_time round_trip;     /* the longest among the connections with unacknowledged bytes */
} lb_flight;

typedef struct {
    int32_t rank;
    lb_rank_state state;
    pid_t thread;
    char *text;
} lb_gang_probed_rank;

/* One host's answer to a probe. */
typedef struct {
    uint32_t probe;
    int64_t signature;  /* changes when any of its ranks makes progress */
    int32_t unreceived; /* fragments sent less fragments received */
    lb_flight flight;   /* all 0 unless the probe asked for it */
    lb_gang_probed_rank *ranks;
    size_t count;
} lb_gang_probed;

typedef struct {
    pid_t process; /* 0 if it has ended */
    pid_t thread;  /* the one to show first, or 0 */
} lb_gang_process;

/* A job, as `jobs` lists it and as the history keeps it. */
typedef struct {
    uint32_t id, ranks;
    uid_t user;
    char *command;    /* NULL for a member of a class, unless the job is theirs */
    char **partition; /* its hosts' names; NULL until it is placed */
    size_t partition_size;
    lb_policy policy;
    lb_time quantum;
    lb_time submitted, started, ended; /* or LB_GANG_UNKNOWN */
    int exit_status;                   /* likewise */
    const char *state;                 /* NULL in the history */
    int64_t slices;                    /* or LB_GANG_UNKNOWN */
    lb_time run_time;                  /* LB_NEVER if it is unknown */
} lb_gang_job_record;

extern const lb_record_type lb_gang_job_record_type;

typedef struct {
    lb_gang_op op;
    uint32_t job; /* 0 if it is about none */
    union {
        struct {
            uint32_t host;
        } hello;
        struct {
            int32_t rank; /* or LB_SPAWNED, as in the next two */
            pid_t process;
        } joined;
        struct {
            int32_t rank;
        } left;
        struct {
            int32_t rank;
            lb_service service;
            int32_t argument;
            pid_t process, thread;
        } call;
        struct {
            int64_t drain;
            lb_flight now;
        } flight;
        lb_gang_probed probed;

        struct {
            bool traced; /* A debugger has the ranks, so they get no signal. */
        } run;
        struct {
            bool traced;
            bool frozen;   /* Traced ranks are running, and are to be frozen on the clock. */
            int64_t drain; /* the number of the drain that begins, or 0 for none */
        } stop;
        struct {
            int number;
            bool ends; /* from a front end: the job is to end by it */
        } signal;
        struct {
            lb_service service;
        } answer;
        struct {
            uint32_t number;
            bool with_flight;
        } probe;

        struct {
            uint32_t ranks;
            const char *command;
            lb_hold hold;
            uid_t user; /* It is believed only from LB_SENDER_TRUSTED. */
        } submit;
        struct {
            int status;
        } ended;
        struct {
            uint32_t first, count; /* the hosts to launch on */
        } placed;
        lb_gang_held held;
        struct {
            const char *why; /* completes "job N ..."; NULL if there is nothing to say */
            int status;
            bool signalled; /* The ranks have had a signal, and have not been killed yet. */
        } end;

        struct {
            bool *ranks; /* that the debugger runs; with none, the job gets no time slices */
            size_t count;
        } running;
        struct {
            lb_time after; /* of the job's own run time */
        } remind;
        struct {
            lb_gang_process *ranks;
            size_t count;
            lb_gang_held held;
        } attached;
        struct {
            bool on;
        } slice;
        struct {
            lb_gang_waits waits;
            bool deadlock; /* No rank is stopped that could end their waits. */
        } idle;

        struct {
            const char *policy, *quantum; /* as the user typed them, or NULL */
        } configure;
        struct {
            lb_gang_job_record *all;
            size_t count;
        } jobs;
        lb_gang_settings settings;
        lb_error refused;
    };
} lb_gang_message;

/* A pointer to a message for sending, which only borrows what it points to. */
#define LB_GANG_MESSAGE(operation, id, ...)                                                        \
    (&(lb_gang_message){.op = (operation), .job = (id), __VA_ARGS__})

const char *lb_gang_op_name(lb_gang_op op);
json_t *lb_gang_encode(const lb_gang_message *message);

/* A message that has been decoded or received owns its memory, and has to be cleared. */
bool lb_gang_decode(const json_t *json, lb_gang_message *message, lb_error *error);
void lb_gang_clear(lb_gang_message *message);

/* For clients, as lb_channel_send and lb_channel_receive. Once the deadline has passed, the op is
 * LB_GANG_NOTHING. A line that cannot be decoded is received as LB_GANG_REFUSED. */
bool lb_gang_send(lb_channel *channel, const lb_gang_message *message, lb_error *error);
bool lb_gang_receive(lb_channel *channel, lb_time deadline, lb_gang_message *message,
                     lb_error *error);

/* Waits for the next message, and fails unless it has the expected op. */
bool lb_gang_await(lb_channel *channel, lb_gang_op expected, lb_gang_message *reply,
                   lb_error *error);

void lb_flight_add(lb_flight *sum, const lb_flight *more);

/* Whether every byte rests in a kernel's buffers, at its sender or at its receiver. */
bool lb_flight_has_landed(const lb_flight *sum);
