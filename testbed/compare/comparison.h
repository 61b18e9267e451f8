/* Carrying an experiment out, run by run, with its results on the disk after each. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/error.h"

/* The results go to `stem` with .json and .csv. If the first has runs of the same experiment, it
 * repeats those that failed and goes on from there, unless the set-up has changed. Returns the
 * results, in which runs may have failed. */
json_t *lb_comparison_run(const json_t *experiment, uint32_t repeats, const char *stem,
                          lb_error *error);
