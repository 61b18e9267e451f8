/* The daemon's side of a rank's request page. The rank can change the page at any time, so this
 * copies a request before it checks it, and keeps its own record of which calls are open. */
#pragma once

#include <stdbool.h>

#include "common/abi/request_page.h"

typedef struct {
    lb_request_page *page;
    lb_service open[LB_SERVICE_SLOTS]; /* 0 for none */
} lb_calls;

/* Returns how many new requests there are. An invalid one is answered with EINVAL. */
size_t lb_calls_take(lb_calls *calls, lb_service_request requests[LB_SERVICE_SLOTS]);

/* Answers all open calls for a service. */
void lb_calls_answer(lb_calls *calls, lb_service service, const lb_gang_description *description);

/* Whether a call for the service is open; for 0, whether any call is. */
bool lb_calls_are_open(const lb_calls *calls, lb_service service);

/* Posts the probe's number, and returns a checked copy of the rank's answer to that number. Its
 * state is LB_RANK_UNKNOWN until the rank has answered. */
lb_probe_answer lb_calls_probe(const lb_calls *calls, uint32_t probe);
