/* Whether a run did what it was started for: its jobs started, ran on the hosts, and ended well.
 * testbed/report/verdict.h judges only the times, which mean nothing otherwise. No I/O. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define LB_VERDICT_FAILED "failed"

typedef struct {
    bool ended;              /* Or else jobs may still run, and nothing has failed yet. */
    int exit_status;         /* the command's; negative for none */
    const char *launch_log;  /* the text of common/abi/launch_log.h */
    const char *label;       /* of the launches that count, or NULL for all */
    const json_t *jobs;      /* the report's */
    long long head_segments; /* of shared memory, which ranks made on the head node meanwhile */
    const json_t *placement; /* the hosts that a plan file's circuits were chosen for, or NULL */
} lb_outcome_facts;

/* What the launches with that label, or all for NULL, sent between hosts to run their daemons. */
long long lb_outcome_control_packets(const char *launch_log, const char *label);

/* Lowers the verdict of lb_verdict's result where that is due, and puts the reasons first. */
void lb_outcome_judge(const lb_outcome_facts *run, json_t *fidelity);
