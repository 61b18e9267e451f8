/* The links' counters, from the port statistics of the switch at each link's upper end.
 * They are read in rounds, so that any number of callers cost one question a switch. No I/O. */
#pragma once

#include "controller/session.h"

typedef struct lb_counters lb_counters;

lb_counters *lb_counters_new(const lb_topology *topology);
void lb_counters_free(lb_counters *counters);

/* Begins a round, which only questions that are asked from now on can complete. */
uint64_t lb_counters_begin(lb_counters *counters);

/* Asks a connected switch if it owes a reading. Call it after any of the others. */
void lb_counters_advance(lb_counters *counters, uint32_t node, lb_session *session);

/* Takes the answer to, or the refusal of, a question about ports. */
void lb_counters_handle(lb_counters *counters, uint32_t node, const lb_session_event *event);
void lb_counters_switch_gone(lb_counters *counters, uint32_t node);

/* A switch that has yet to answer for the round, or LB_NO_NODE. */
uint32_t lb_counters_awaited(const lb_counters *counters, uint64_t round);

/* The "links" array of the control API. It fails rather than give a number that no switch gave. */
json_t *lb_counters_links(const lb_counters *counters, lb_error *error);
