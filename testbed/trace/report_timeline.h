/* Makes a report's timeline (testbed/report/timeline.h) from a recording. Its size is bounded, so
 * that a browser can draw it; the trace itself has everything. */
#pragma once

#include "testbed/trace/critical_path.h"

/* `paths` has one for each job. The caller owns the result. */
lb_timeline *lb_report_timeline(const lb_recording *recording, const lb_critical_path *paths);
