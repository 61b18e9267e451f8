/* Whether a run did what it was started for: its jobs started, ran on the hosts, and ended well.
 * The evidence of testbed/report/verdict.h judges only the times, which mean nothing otherwise.
 * No I/O. */
#pragma once

#include "common/abi/job_log.h"
#include "testbed/report/verdict.h"

typedef struct {
    bool ended;             /* Until then jobs may still run, and nothing counts as failed. */
    int exit_status;        /* the command's; negative for none */
    const char *launch_log; /* the text of common/abi/launch_log.h */
    const char *label;      /* of the launches that count, or NULL for all */
    lb_job_list jobs;
    long long head_segments; /* of shared memory, which ranks made on the head node meanwhile */
    lb_strv planned_hosts;   /* by rank: those that a plan file's circuits were chosen for */
} lb_run_facts;

/* The packets that the launches with that label, or all for NULL, sent between hosts to run their
 * daemons. These rightly use the management network. */
long long lb_launches_control_packets(const char *launch_log, const char *label);

/* Lowers the verdict to failed for a bad ending, and to degraded for misplaced ranks. */
void lb_run_facts_judge(const lb_run_facts *run, lb_fidelity *fidelity);
