/* The "links" of a report, worked out from counters that others have read. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* Leaves in `links` what has been counted since `earlier`. Fails if a counter has gone back. */
bool lb_links_subtract(json_t *links, const json_t *earlier, lb_error *error);

/* The bytes on all links of a kind. */
long long lb_links_bytes(const json_t *links, const char *kind);
