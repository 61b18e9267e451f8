/* The run report; docs/commands.md has its format. */
#pragma once

#include "testbed/cluster.h"

#define LB_REPORT_TO_OUTPUT "-" /* as a path */

typedef struct {
    const char *path;
    lb_user writer;
    int exit_status;     /* negative for none */
    lb_time since;       /* the beginning of "wall_seconds" */
    const json_t *links; /* the links at that time, or NULL for the cluster's start */
    const char *label;   /* of the jobs to list, or NULL for all */
} lb_report;

/* The links as they stand now. */
json_t *lb_report_links(const lb_cluster *cluster, lb_error *error);

/* Whether the user could write a report there. Changes nothing. */
bool lb_report_check_path(const char *path, lb_user writer, lb_error *error);

/* An older file is replaced whole or not at all. What cannot be measured is written as null, and a
 * report that cannot be put in its place is left in /tmp; both count as failures. */
bool lb_report_write(const lb_cluster *cluster, const lb_report *report, lb_error *error);

/* Writes the report that `up --report` asked for, if it did. */
bool lb_report_write_final(lb_cluster *cluster, lb_error *error);
