/* The daemon's side of a rank's slots. It copies a request before it looks at it, and keeps its own
 * record of which are open. */
#pragma once

#include <stdbool.h>

#include "common/abi/request_page.h"

typedef struct {
    lb_slots *page;
    lb_service open[LB_SLOT_COUNT]; /* 0 for none */
} lb_calls;

/* Returns how many new requests there are. One that makes no sense is answered with EINVAL. */
size_t lb_calls_take(lb_calls *calls, lb_request requests[LB_SLOT_COUNT]);

/* Answers all open calls for a service. */
void lb_calls_answer(lb_calls *calls, lb_service service, const lb_description *description);

/* With 0, for any service. */
bool lb_calls_are_open(const lb_calls *calls, lb_service service);

/* The answer to a probe, fit to be passed on: LB_STANCE_UNKNOWN if there is none. */
lb_answer lb_calls_probe(const lb_calls *calls, uint32_t probe);
