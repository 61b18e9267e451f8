/* A rank's standing request for its forwarding table, and the table that it was last sent. */
#pragma once

#include "controller/optical/forwarding.h"

#define LB_MAX_RANKS 16384

typedef struct lb_subscriber lb_subscriber;

/* Reads the request of common/abi/routes.h. */
lb_subscriber *lb_subscriber_new(const lb_topology *topology, const json_t *request,
                                 lb_error *error);
void lb_subscriber_free(lb_subscriber *subscription);

const lb_placement *lb_subscriber_placement(const lb_subscriber *subscription);

/* The message with the present table, or NULL if that is the one that it last returned. */
json_t *lb_subscriber_update(lb_subscriber *subscription, lb_forwarding *forwarding,
                             lb_time report_every);
