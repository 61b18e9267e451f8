/* A rank's counters, by the names that the manual and the report use. */
#pragma once

#include <jansson.h>

/* Returns a new object. It needs the node's lock. */
json_t *lb_dsm_counters_json(void);
