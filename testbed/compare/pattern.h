/* Takes a number from a command's plain output with a POSIX extended regular expression, whose
 * first group is the number. No I/O. */
#pragma once

#include "common/text.h"

bool lb_pattern_check(const char *pattern, lb_error *error);

/* From the last line that matches. Fails if there is none, or if the group is anything but one
 * whole number, since "1.5" out of "1.5e-05" would pass for a result. */
bool lb_pattern_find(const char *pattern, const char *output, double *number, lb_error *error);

/* The words that it begins with, such as "Loop time", as a name for the number; or "value". */
lb_text lb_pattern_name(const char *pattern);
