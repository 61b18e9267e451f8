/* Saves state as JSON, so that a process that is killed leaves either the old file or the new. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* Releases the content, which `what` names for the error. */
bool lb_state_replace(const char *path, json_t *content, const char *what, lb_error *error);
