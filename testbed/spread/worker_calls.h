/* What the lead's init asks of a worker's. Each request has a connection of its own over the
 * management network, so the timekeepers carry it. worker_service.h answers. */
#pragma once

#include "testbed/init/init.h"
#include "testbed/report/evidence.h"
#include "testbed/spread/message.h"

#define LB_WORKER_PORT 1024

typedef struct {
    long long memory_shortages, emulator_drops; /* of its hosts, as in lb_evidence */
    json_t *management;                         /* as from lb_management_links */
} lb_worker_counters;

typedef struct {
    uint32_t directed_link; /* that leaves one of its hosts */
    uint64_t rate;
} lb_worker_speed;

extern const lb_record_type lb_worker_counters_type, lb_worker_speed_type;

/* Sends a request with that content, which it releases. Returns the connection, or -1. */
int lb_worker_ask(const lb_cluster_spec *spec, uint32_t machine, lb_peer_kind kind, json_t *content,
                  lb_error *error);

/* Adds all workers' counts to the evidence, and puts their hosts' into the management links. Either
 * may be NULL. */
bool lb_workers_count(const lb_cluster_spec *spec, lb_evidence *evidence, json_t *management,
                      lb_error *error);

/* As lb_devices_state_speed, for the end that the directed link leaves. */
bool lb_worker_state_speed(const lb_cluster_spec *spec, lb_worker_speed speed, lb_error *error);
