/* From a comparison's runs to its medians and speed-ups. No I/O. */
#pragma once

#include <jansson.h>

/* Sets "summary" and "finished" of sound results from their runs alone. Only runs that are ok count
 * in a median. A row has a speed-up only if it and its baseline have medians and neither is void;
 * otherwise its "notes" say why. */
void lb_summarise(json_t *results);
