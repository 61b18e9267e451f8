/* The run report; docs/commands.md has its format. */
#pragma once

#include "testbed/cluster/cluster.h"
#include "testbed/report/report_file.h"

typedef struct {
    const char *path;       /* NULL for a verdict alone */
    const char *profile;    /* or NULL, */
    const char *collection; /* and the file of testbed/report/profile.h, if not the cluster's */
    lb_user writer;
    int exit_status;     /* negative for none */
    lb_evidence before;  /* at its beginning */
    const json_t *links; /* the links at that time, or NULL for the cluster's start */
    bool strict;
    bool of_command;   /* this process's own command line made the run */
    const char *label; /* of the jobs to list, or NULL for all */
} lb_report;

/* The links as they stand now. */
json_t *lb_report_links(const lb_cluster *cluster, lb_error *error);

/* The report as it would be written now, with null for what cannot be measured. */
json_t *lb_report_now(const lb_cluster *cluster, const lb_report *report);

/* Writes the report and the profile, and prints the verdict, which may change a *status of 0 under
 * --strict. What cannot be measured is written as null, and counts as a failure. */
bool lb_report_conclude(const lb_cluster *cluster, const lb_report *report, int *status,
                        lb_error *error);

/* Writes the report and the profile that `up` was asked for, if it was. */
bool lb_report_write_final(lb_cluster *cluster, lb_error *error);
