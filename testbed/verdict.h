/* Whether a run's times can be trusted. No I/O. docs/fidelity.md gives the reasoning. */
#pragma once

#include <jansson.h>

typedef struct {
    const json_t *before; /* lb_watch_evidence's at the run's start, or NULL for the cluster's */
    const json_t *after;
    const json_t *jobs; /* the report's */
    double wall_seconds;
    double dilation;
    long long control_packets; /* of the management packets, those of mpirun and its daemons */
} lb_run_facts;

/* The report's "fidelity": {"verdict": "ok" or "degraded", "reasons", "try_dilation", "time_lost"}.
 */
json_t *lb_verdict(const lb_run_facts *run);
