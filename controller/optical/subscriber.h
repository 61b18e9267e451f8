/* A rank's standing request for its forwarding table, and the table that it was last sent. */
#pragma once

#include "controller/optical/forwarding.h"

#define LB_MAX_RANKS 16384

typedef struct lb_subscription lb_subscription;

/* Reads the request of common/abi/routes.h. */
lb_subscription *lb_subscription_new(const lb_topology *topology, const json_t *request,
                                     lb_error *error);
void lb_subscription_free(lb_subscription *subscription);

const lb_placement *lb_subscription_placement(const lb_subscription *subscription);

/* The message with the present table, or NULL if that is the one that it last returned. */
json_t *lb_subscription_update(lb_subscription *subscription, lb_forwarding *forwarding,
                               lb_time report_every);
