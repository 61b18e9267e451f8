/* What a machine needs to run clusters. Each check tries the thing itself. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* [{"name", "result": "ok" | "failed" | "skipped", "detail", "cure"}], with a cure for each check
 * that is not "ok". Those that need root are skipped without it, and run in scratch namespaces. */
json_t *lb_check_machine(void);

/* The one check that every start makes: whether programs can be put on a clock here. */
bool lb_check_clock(lb_error *error);
