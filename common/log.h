/* Our own words go to standard error, never to standard output. */
#pragma once

#include "common/error.h"

/* Writes "PROGRAM: text" and a newline in one piece. Any thread may call it. */
void lb_log(const char *format, ...) LB_PRINTF(1, 2);
