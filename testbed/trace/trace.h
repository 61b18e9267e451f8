/* `--trace`, as a command sees it: checking the path, recording while jobs run, and afterwards
 * writing the trace and saying what each job's time was spent on. */
#pragma once

#include "testbed/cluster/cluster.h"
#include "testbed/report/model.h"

/* Whether the user could write a trace there; true for NULL. Changes nothing. */
bool lb_trace_check_path(const char *path, lb_user writer, lb_error *error);

/* Has a cluster that is up record, until this connection to it closes. */
bool lb_trace_begin(const lb_cluster *cluster, lb_error *error);

typedef struct {
    const char *path;
    lb_user writer;
    lb_time since; /* the report's beginning */
    bool wants_timeline;
} lb_trace_request;

/* Writes the trace of the report's jobs, and adds their critical paths and the timeline to the
 * report. It does all that it can even where it fails. */
bool lb_trace_conclude(const lb_cluster *cluster, const lb_trace_request *request,
                       lb_run_report *report, lb_error *error);

/* Prints the greatest parts of the jobs that have a critical path. */
void lb_trace_announce(const lb_job_list *jobs);
