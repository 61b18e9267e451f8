/* Gathers the evidence for verdicts, by looking at the shapers and switches again and again. */
#pragma once

#include "runtime/board/status.h"
#include "runtime/dilation/page.h"
#include "testbed/init/meters.h"
#include "testbed/init/wires.h"

typedef struct lb_watch lb_watch;

typedef struct {
    const lb_topology *topology;
    lb_datapath datapath;
    const lb_namespaces *head, *nodes;
    const lb_wires *wires;
    const lb_meters *meters;
    const lb_daemons *daemons;
    const lb_page *page;                  /* NULL without dilation */
    const lb_board_status *const *boards; /* by host; each NULL without a ring */
} lb_watched;

lb_watch *lb_watch_start(lb_watched watched);

/* Looks if it is time to, and returns when to call it again. */
lb_time lb_watch_tend(lb_watch *watch, lb_time now);

/* {NODE: what testbed/init/interfaces.h reads}, with the head node, and the delay lines' drops. */
json_t *lb_watch_counters(const lb_watch *watch, lb_error *error);

/* Looks now, and gives the totals since the start; seconds are real:
 *   {"stolen_seconds", "switch_lag_seconds", "switch_busy_seconds", "shaper_lag_seconds",
 *    "board_lag_seconds", "sending_seconds" (in which links were at work), "emulator_drops",
 * "management_packets" (from host to host), "escapes", "escapee", "late_seconds": [of each host]}
 */
json_t *lb_watch_evidence(lb_watch *watch, lb_error *error);
