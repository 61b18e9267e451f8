/* A comparison's results as a figure for a paper. It is plain SVG 1.1 without style sheets, and its
 * series differ in shape as well as in colour. docs/experiments.md says how to read it. */
#pragma once

#include <stdio.h>

#include "testbed/compare/results.h"

#define LB_FIGURE_OPENING "<svg class=\"comparison\""

/* Prints one <svg> element, which serves both as a file and inside a page. The results have been
 * summarised (testbed/compare/summary.h). */
void lb_figure_svg(FILE *out, const lb_results *results);
