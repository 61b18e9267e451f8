/* Starts a comparison's runs on this machine, each as a child, and tells when one has ended. Runs
 * side by side get a share of the processors each, and a private view of the current folder
 * (testbed/compare/private_folder.h). All end with this process. */
#pragma once

#include "testbed/compare/run_folder.h"
#include "testbed/compare/runner.h"

typedef struct lb_local_runs lb_local_runs;

/* How many runs this machine can have at a time: one for each processor. */
size_t lb_local_runs_capacity(void);

/* For up to `width` runs at a time. More than one need `are_private`. NULL on failure. */
lb_local_runs *lb_local_runs_new(size_t width, bool are_private, lb_error *error);

/* Ends the runs that still go on, and waits until their clusters are gone. */
void lb_local_runs_free(lb_local_runs *runs);

/* The folder's draft exists. The runner lasts until the run has ended. */
bool lb_local_runs_start(lb_local_runs *runs, lb_variant_runner *runner, lb_run_folder folder,
                         lb_error *error);

typedef struct {
    size_t number;
    lb_child_result child;
    char *report;    /* its text, or NULL */
    bool lost_files; /* Some of what it wrote in private could not be kept, */
    lb_error loss;   /* for this reason. */
} lb_ended_run;

/* Waits until a run ends. Fails unless its command succeeded. Clear `ended` either way. */
bool lb_local_runs_await(lb_local_runs *runs, lb_ended_run *ended, lb_error *error);

void lb_ended_run_clear(lb_ended_run *ended);
