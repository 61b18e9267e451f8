/* The scheduler: messages of scheduler/protocol.h in, and messages out. It does no I/O and is
 * handed the time. A peer is whatever its caller uses to tell connections apart. */
#pragma once

#include "scheduler/protocol.h"
#include "topologies/model/topology.h"

typedef struct lb_scheduler lb_scheduler;

/* Both release the JSON. `record` gets the lines of scheduler/history.h. */
typedef struct {
    void *context;
    void (*send)(void *context, void *peer, json_t *message);
    void (*record)(void *context, json_t *line);
} lb_scheduler_io;

lb_scheduler *lb_scheduler_new(const lb_topology *topology, lb_gang_settings settings,
                               uint32_t last_job, lb_scheduler_io io);
void lb_scheduler_free(lb_scheduler *scheduler);

void lb_scheduler_receive(lb_scheduler *scheduler, void *peer, const json_t *message, lb_time now);
void lb_scheduler_lose(lb_scheduler *scheduler, void *peer, lb_time now);

/* Call it after either, and again at the time that it returns. */
lb_time lb_scheduler_step(lb_scheduler *scheduler, lb_time now);
