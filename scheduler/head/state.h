/* State that the scheduler's few files share. */
#pragma once

#include "common/abi/request_page.h"
#include "scheduler/head/scheduler.h"
#include "scheduler/head/time_slices.h"

typedef struct {
    pid_t process, thread; /* 0 until it has joined */
    bool left;
    bool wanted; /* by the debugger, to run */
} lb_rank;

/* A job on one host. */
typedef struct {
    uint32_t processes;
    bool has_reported; /* in the drain under way */
    lb_flight flight;
    bool owes_probe;
} lb_outpost;

typedef enum {
    LB_STAGE_OFF,
    LB_STAGE_ON,
    LB_STAGE_DRAINING
} lb_stage;

/* One look at all ranks. */
typedef struct {
    uint32_t stances[LB_STANCE_UNKNOWN + 1];
    int64_t signature, unreceived;
    lb_flight flight;
} lb_wave;

typedef struct lb_job {
    TAILQ_ENTRY(lb_job) next;
    uint32_t id, size, joined;
    lb_rank *ranks;
    lb_outpost *outposts; /* by host */
    bool has_spawned;
    json_t *record; /* as in the history */
    lb_ticket ticket;
    void *front_end, *debugger, *canceller; /* peers, or NULL */

    lb_hold hold_wanted;
    json_t *held;     /* why it is kept for a debugger, or NULL */
    bool attached;    /* the debugger has been given the ranks, */
    bool may_run;     /* and would run some */
    bool suspended;   /* by its front end */
    bool needs_input; /* and nothing else */
    bool killed;
    lb_time kill_at;
    lb_time remind_at; /* the debugger, once the job has run for so long; or LB_NEVER */
    uint32_t callers[LB_SERVICE_END]; /* at a barrier */

    lb_stage stage;
    lb_time since, ran; /* the stage's beginning, and all finished turns */
    int64_t turns;
    lb_time patience; /* when a drain is given up */

    struct {
        lb_time due;
        uint32_t probe, streak; /* the number of equal waves in a row */
        bool under_way;
        lb_wave wave, last;
        json_t *waits;
    } watch;
} lb_job;

struct lb_scheduler {
    const lb_topology *topology;
    lb_gang_settings settings;
    lb_scheduler_io io;
    lb_partition *root;
    void **daemons; /* peers by host, or NULL */
    TAILQ_HEAD(, lb_job) jobs;
    uint32_t last_job, last_probe;
    lb_time now;
};

/* jobs.c. Those that take JSON release it; telling NULL does nothing. */
void lb_tell(const lb_scheduler *scheduler, void *peer, json_t *message);
void lb_tell_hosts(const lb_scheduler *scheduler, const lb_job *job, json_t *order);
lb_job *lb_job_new(lb_scheduler *scheduler, uint32_t size, const char *command);
lb_job *lb_job_find(const lb_scheduler *scheduler, int64_t id);
void lb_job_free(lb_scheduler *scheduler, lb_job *job);
json_t *lb_job_json(const lb_scheduler *scheduler, const lb_job *job);
void lb_job_record(const lb_scheduler *scheduler, const lb_job *job);
lb_time lb_job_run_time(const lb_scheduler *scheduler, const lb_job *job);
uint32_t lb_job_processes(const lb_scheduler *scheduler, const lb_job *job);
bool lb_job_is_runnable(const lb_job *job);
void lb_job_place(lb_scheduler *scheduler, lb_job *job); /* if the policy allows it now */
void lb_job_hold(lb_scheduler *scheduler, lb_job *job, lb_hold why, json_t *details);
void lb_job_signal(lb_scheduler *scheduler, lb_job *job, int number);
void lb_job_kill(lb_scheduler *scheduler, lb_job *job);

/* switching.c */
lb_time lb_switch_jobs(lb_scheduler *scheduler); /* returns when to call it again */
void lb_switch_take_flight(lb_scheduler *scheduler, lb_job *job, uint32_t host,
                           const json_t *message);
void lb_switch_off(lb_scheduler *scheduler, lb_job *job); /* at once, as nothing of it is left */
void lb_switch_repeat(lb_scheduler *scheduler,
                      const lb_job *job); /* when its debugger has changed */

/* idleness.c */
lb_time lb_watch_job(lb_scheduler *scheduler, lb_job *job);
void lb_watch_take(lb_job *job, uint32_t host, const json_t *message);
void lb_watch_forget(lb_job *job);
/* From now on, the probes come at times that do not depend on how long the launch took. */
void lb_watch_restart(const lb_scheduler *scheduler, lb_job *job);

/* news.c, from a host's daemon, and requests.c, from anyone else. */
void lb_take_news(lb_scheduler *scheduler, uint32_t host, const json_t *message);
void lb_lose_host(lb_scheduler *scheduler, uint32_t host);
void lb_take_request(lb_scheduler *scheduler, void *peer, const json_t *message);
void lb_lose_client(lb_scheduler *scheduler, void *peer);
