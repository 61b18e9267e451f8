/* What the scheduler knows of its jobs and hosts, and how it sends and records. The modules that
 * act on this state call each other in one direction only:
 *
 *   scheduler -> events, requests -> jobs -> switching, deadlock_detection -> state */
#pragma once

#include "scheduler/head/scheduler.h"
#include "scheduler/head/time_slices.h"

typedef struct {
    pid_t process, thread; /* 0 until it has joined */
    bool left;
    bool is_run_by_debugger;
} lb_head_rank;

/* A job's state on one host. */
typedef struct {
    uint32_t processes;
    bool has_reported; /* its flight, in the drain under way */
    lb_flight flight;
    bool probe_pending; /* has not answered the probe round under way */
} lb_job_on_host;

typedef enum {
    LB_STAGE_OFF,
    LB_STAGE_ON, /* It has a time slice. */
    LB_STAGE_DRAINING
} lb_job_stage;

/* The sum of all hosts' answers to one probe. */
typedef struct {
    uint32_t ranks_in[LB_RANK_UNKNOWN + 1]; /* each state */
    int64_t signature, unreceived;
    lb_flight flight;
} lb_probe_round;

typedef struct lb_head_job {
    TAILQ_ENTRY(lb_head_job) next;
    uint32_t id, size;
    uint32_t joined; /* ranks, including those that have left again */
    lb_head_rank *ranks;
    lb_job_on_host *hosts; /* one for each host of the cluster */
    bool has_spawned;
    lb_gang_job_record record; /* without its state and totals, which lb_job_describe adds */
    lb_queue_entry entry;
    void *front_end, *debugger, *canceller; /* peers, or NULL */

    lb_hold hold_wanted;
    lb_gang_held held;  /* Its waits are borrowed from the detector. */
    bool attached;      /* The debugger has been given the ranks. */
    bool debugger_runs; /* It runs at least one of them. */
    bool suspended;     /* by its front end */
    bool needs_input;   /* It can do nothing else. */
    bool killed;
    lb_time kill_at;   /* when a cancelled job's grace ends; or LB_NEVER */
    lb_time remind_at; /* the run time at which the debugger wants a reminder; or LB_NEVER */
    uint32_t arrivals[LB_SERVICE_END]; /* of the services that are barriers */

    lb_job_stage stage;
    lb_time since;    /* the stage's beginning */
    lb_time run_time; /* of the slices that have ended */
    int64_t slices;   /* that have begun; the last one's number is also its drain's */
    lb_time drain_deadline;

    struct {
        lb_time due;     /* the next round */
        uint32_t probe;  /* its number; 0 if it needs a new one */
        uint32_t streak; /* equal rounds in a row */
        bool under_way;
        lb_probe_round round, last;
        lb_gang_waits waits;
    } detector;
} lb_head_job;

struct lb_scheduler {
    const lb_topology *topology;
    lb_gang_settings settings;
    lb_scheduler_io io;
    lb_partition *root;
    void **daemons;                 /* peers by host, or NULL */
    TAILQ_HEAD(, lb_head_job) jobs; /* in order of submission */
    uint32_t last_job, last_probe;
    lb_time now;
};

/* Does nothing if the peer is NULL. */
void lb_scheduler_send(const lb_scheduler *scheduler, void *peer, const lb_gang_message *message);

/* Sends to the daemon of each host that has processes of the job. */
void lb_job_command(const lb_scheduler *scheduler, const lb_head_job *job,
                    const lb_gang_message *command);

lb_head_job *lb_job_find(const lb_scheduler *scheduler, uint32_t id);
bool lb_job_is_runnable(const lb_head_job *job);
uint32_t lb_job_processes(const lb_scheduler *scheduler, const lb_head_job *job);
lb_time lb_job_run_time(const lb_scheduler *scheduler, const lb_head_job *job);

/* The result borrows from the job. */
lb_gang_job_record lb_job_describe(const lb_scheduler *scheduler, const lb_head_job *job);
void lb_job_write_history(const lb_scheduler *scheduler, const lb_head_job *job);

/* Takes the job off the hosts until a debugger attaches, and tells its front end. */
void lb_job_hold(const lb_scheduler *scheduler, lb_head_job *job, lb_gang_held held);
