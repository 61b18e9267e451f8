/* Reduces one run's report and output to its entry in the results. No I/O. */
#pragma once

#include "testbed/compare/results.h"
#include "testbed/report/model.h"

/* Fills in the run's numbers and its fidelity, and leaves the rest 0. Fails, with nothing to
 * release, if the run has given no value of the experiment's measure. */
bool lb_measure_run(const lb_experiment_spec *experiment, const lb_run_report *report,
                    const char *output, lb_compared_run *run, lb_error *error);
