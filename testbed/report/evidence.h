/* What init knows of a cluster at one moment: its clocks, and the counts that verdicts rest on.
 * Every count only grows, so a run is judged by the difference between its two ends. */
#pragma once

#include <jansson.h>

#include "clock/control.h"
#include "common/error.h"

typedef struct {
    long long now, real_now;                   /* emulated and real nanoseconds */
    long long escapes;                         /* times that something ran outside the clock */
    long long real_timeouts, memory_shortages; /* of the kernel's TCP */
    long long emulator_drops;
    long long management_packets; /* from host to host */
    long long head_segments;      /* of shared memory, made by ranks on the head node */
    char last_escape[sizeof((lb_keeper_status *)0)->last_escape];
} lb_evidence;

json_t *lb_evidence_json(const lb_evidence *evidence);

/* Fails unless every field is there, so that missing evidence never reads as none. */
bool lb_evidence_decode(const json_t *json, lb_evidence *evidence, lb_error *error);
