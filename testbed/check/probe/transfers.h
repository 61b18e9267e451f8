/* Checked TCP transfers between probes. Times are the host's own, and so emulated. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* Answers other probes from now on, in threads, and returns the port; or 0. */
unsigned lb_flows_serve(lb_error *error);

/* Makes the transfers side by side. Each is {"from" and "to": addresses, "port", "bytes", "echoes",
 * "patience": seconds of silence}, and gives {"error"} or {"round_trip": the least of the
 * echoes, "late_bytes" and "late_seconds": what came after half had, and how long that took}. */
json_t *lb_flows_make(const json_t *transfers);
