/* What a comparison's results depend on besides the experiment, so that no median mixes two
 * set-ups. docs/experiments.md lists it. Files are read with this process's effective rights.
 *
 * The first run that names a file decides what it is. If that run leaves it alone it is an input,
 * and must never change. Otherwise it is an output, and may. A program that the runs themselves
 * build is an output too, but has to come out the same in each run of one variant. */
#pragma once

#include "testbed/compare/rank_setup.h"
#include "testbed/compare/results.h"
#include "testbed/report/model.h"

/* Those of results that have no runs yet. */
lb_dependencies *lb_dependencies_new(void);

/* Fails, naming the first difference, unless all is as the results have recorded it. */
bool lb_dependencies_check(const lb_results *results, lb_error *error);

/* What a run's command and variant refer to, before the run. */
typedef struct {
    json_t *files;     /* the set of their names */
    json_t *variables; /* as in lb_dependencies */
    lb_time taken;     /* on the clock that stamps files */
    /* A folder with what the run wrote in a private view of the current one, which need not exist.
     * It is set after the run, and the snapshot owns it. */
    char *private_files;
    json_t *seen; /* for a run on another machine: lb_dependency_digests from there */
} lb_dependency_snapshot;

lb_dependency_snapshot lb_dependency_snapshot_take(const lb_results *results, size_t number);
void lb_dependency_snapshot_clear(lb_dependency_snapshot *snapshot);

/* Of the files that the run's command and variant name, as this machine has them now. */
json_t *lb_dependency_digests(const lb_results *results, size_t number);

/* Adds what that run has depended on, once it is in the results. Fails if its set-up was not that
 * of the earlier runs; the results are then not to be kept. */
bool lb_dependencies_add(lb_results *results, size_t number, const lb_dependency_snapshot *snapshot,
                         const lb_run_report *report, const lb_rank_setups *ranks, lb_error *error);
