/* Measures and judges a run, and writes its report, its profile and its trace. It collects from the
 * cluster's daemons and logs what testbed/report/model.h describes. A part that cannot be measured
 * does not stop it: the part is written as null, and the verdict becomes unchecked. */
#pragma once

#include "testbed/cluster/cluster.h"
#include "testbed/report/model.h"
#include "testbed/report/output_file.h"

/* Which run to report on, and where to write. */
typedef struct {
    const char *path;       /* NULL for a verdict alone */
    const char *profile;    /* NULL for none */
    const char *trace;      /* NULL for none */
    const char *collection; /* the file of testbed/report/profile.h; NULL for the cluster's */
    lb_user writer;
    int exit_status;     /* negative for none */
    lb_evidence before;  /* at the run's beginning */
    const json_t *links; /* lb_report_links at that time, or NULL for the cluster's start */
    bool strict;
    bool of_command;           /* This process's own command line made the run. */
    char *const *command_line; /* in place of that, or NULL */
    const char *label;         /* of the jobs to list, or NULL for all */
} lb_report_request;

/* Whether the outputs could be written, and each has a file of its own. Changes nothing. */
bool lb_report_check_paths(const lb_report_request *request, lb_error *error);

/* What has crossed the links since the cluster's start, as a report's "links". */
json_t *lb_report_links(const lb_cluster *cluster, lb_error *error);

/* The report of a run that goes on, as a reader would get it from the file. */
bool lb_report_now(const lb_cluster *cluster, const lb_report_request *request,
                   lb_run_report *report, lb_error *error);

/* Writes the outputs, and prints the verdict, which may change a *status of 0 under
 * --strict. Fails, after all that, if the report that it wrote lacks a part. */
bool lb_report_conclude(const lb_cluster *cluster, const lb_report_request *request, int *status,
                        lb_error *error);

/* Writes the outputs that `up` was asked for, if it was. */
bool lb_report_write_final(lb_cluster *cluster, lb_error *error);
