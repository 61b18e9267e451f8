/* Datagrams between probes, sent at given times and timed as they arrive. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* Returns the port on which this probe takes them; or 0. */
unsigned lb_datagrams_open(lb_error *error);

/* One round, which all probes begin at the same instant. Times are nanoseconds since then.
 *   "round"    its number, by which stragglers of earlier ones are known
 *   "series"   to send: [{"tag", "from" and "to": addresses, "port", "bytes", "count", "first",
 *              "period"}]
 *   "awaited"  how many are sent to this probe
 *   "until"    when to give up on those
 * Returns [[tag, sent, arrived]]. */
json_t *lb_datagrams_exchange(const json_t *orders, lb_error *error);
