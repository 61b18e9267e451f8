/* Summarised results (testbed/compare/summary.h) as CSV, with a row for each run. */
#pragma once

#include <stdio.h>

#include "testbed/compare/results.h"

void lb_results_csv(const lb_results *results, FILE *out);
