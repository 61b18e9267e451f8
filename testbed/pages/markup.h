/* Escapes users' text for XML, SVG and HTML. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "common/error.h"

/* Writes it so that it stays text, also in an attribute. What XML cannot hold becomes '?'. */
void lb_markup_text(FILE *out, const char *text);
void lb_markup_vprintf(FILE *out, const char *format, va_list arguments) LB_PRINTF(2, 0);
