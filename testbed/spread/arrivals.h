/* What the command of `run --on slurm` checks before the lead gets its orders (step 1 of orders.h):
 * that each task fits the run and shares its folders, and whether the cores really differ. Both
 * calls wait for the tasks' answers. */
#pragma once

#include <poll.h>

#include "testbed/spread/orders.h"

typedef struct {
    const lb_strv *folders; /* that the lead must share, beside the current one */
    size_t sharers;         /* so far, of this machine's folder for states */
} lb_arrival_checks;

/* `orders` has the tasks that have arrived before this one. */
bool lb_arrival_check(lb_arrival_checks *checks, const lb_lead_orders *orders,
                      const lb_task_arrival *task, int socket, lb_error *error);

/* Once all have arrived. While their cores seem unequal, it has them timed again, up to a few
 * times. `sockets` go by the tasks' numbers. */
void lb_arrivals_confirm_timings(lb_lead_orders *orders, const struct pollfd *sockets);
