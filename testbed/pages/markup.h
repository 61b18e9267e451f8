/* Users' text in XML, SVG and HTML. */
#pragma once

#include <stdio.h>

/* Writes it so that it stays text, also in an attribute. What XML cannot hold becomes '?'. */
void lb_markup_text(FILE *out, const char *text);
