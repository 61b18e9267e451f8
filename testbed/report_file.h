/* Putting a report where the user asked for it. */
#pragma once

#include "testbed/user.h"

#define LB_REPORT_TO_OUTPUT "-" /* as a path */

/* Whether the user could write a report there. Changes nothing. */
bool lb_report_check_path(const char *path, lb_user writer, lb_error *error);

/* An older file is replaced whole or not at all. A report that cannot be put in its place is left
 * in /tmp, which counts as a failure. */
bool lb_report_save(const char *path, const char *text, lb_error *error);
