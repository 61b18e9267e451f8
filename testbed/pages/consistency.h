/* Checks what a report's field tables cannot, and its page relies on: each rank's calls, and the
 * timeline's packed tables with the indices in them. A report is the user's file. No I/O. */
#pragma once

#include "testbed/report/model.h"

/* The error is bad input that names the key. */
bool lb_page_check_report(const lb_run_report *report, lb_error *error);
