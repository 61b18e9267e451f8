/* Whether a run's times can be trusted. No I/O. docs/fidelity.md gives the reasoning. */
#pragma once

#include "testbed/report/evidence.h"

/* The report's "fidelity", from the evidence at a run's two ends:
 * {"verdict": "ok" or "degraded", "reasons"}. */
json_t *lb_verdict(const lb_evidence *before, const lb_evidence *after);
