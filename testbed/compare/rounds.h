/* Keeps the speed of machines out of a comparison's ratios. No I/O.
 *
 * Computation is charged by its CPU time, so a run's value depends on its machine. Two runs are
 * therefore set against each other only if they are of one round and were made on one machine, and
 * a round that is continued on another machine begins again. None of this applies if all runs
 * repeat exactly. */
#pragma once

#include "testbed/compare/results.h"

/* Whether the results lack the run, or have it as failed. */
bool lb_run_is_missing(const lb_results *results, size_t number);

/* How many runs must share a machine. Such a group begins at each multiple of this number. */
size_t lb_runs_together(const lb_results *results);

/* Whether the runs that the results have of this run's group are from more than one machine. */
bool lb_group_is_mixed(const lb_results *results, size_t number);

/* Whether the run has to be made if the comparison goes on at this machine, which may be NULL. */
bool lb_run_is_due(const lb_results *results, size_t number, const char *machine);

/* Whether the runs so far were on several machines, and their values depend on that. */
bool lb_machines_matter(const lb_results *results);

/* Whether this run's round has an ok run of the other variant from the same machine. */
bool lb_run_is_matched(const lb_results *results, size_t number, size_t other_variant);
