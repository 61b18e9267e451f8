/* From a comparison's runs to its medians and speed-ups. No I/O. */
#pragma once

#include "testbed/compare/results.h"

/* Sets `summary` and `finished` from the runs alone. Only runs that are ok count in a median. A row
 * has a speed-up only if it and its baseline have medians and neither is void; otherwise its notes
 * say why. */
void lb_summarise(lb_results *results);
