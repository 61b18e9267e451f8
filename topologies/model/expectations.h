/* The section `expect`: what a user wants `lambdabed check` to find, about a pair of hosts or about
 * a job. This only reads them, and testbed/check/ tests them. docs/check.md has the keys. */
#pragma once

#include "common/strv.h"
#include "topologies/model/topology.h"

/* Both ends are included. */
typedef struct {
    double min, max; /* 0 and INFINITY where there is no bound */
} lb_value_range;

typedef struct {
    char *name;
    uint32_t from, to;
    bool has_rate, has_delay, has_path, has_size;
    lb_value_range rate;  /* bits a second */
    lb_value_range delay; /* seconds */
    lb_node_list path;    /* hosts; without a tree it may have switches too */
    uint64_t size;        /* of the message that takes the path */
} lb_pair_expectation;

typedef struct {
    const char *link_kind; /* the name of one, or "management" */
    lb_value_range bytes;
} lb_bytes_expectation;

typedef struct {
    char *name;
    lb_strv command;
    lb_time timeout; /* real time */
    uint32_t status;
    lb_strv output; /* texts that it must contain */
    lb_bytes_expectation *bytes;
    size_t bytes_count;
    const char *verdict; /* or NULL */
} lb_job_expectation;

/* Each list is in the file's order. */
typedef struct lb_expectations {
    lb_pair_expectation *pairs;
    size_t pair_count;
    lb_job_expectation *jobs;
    size_t job_count;
} lb_expectations;

/* For the parser. It sets topology->expectations, also on failure. The list may be NULL. */
struct lb_value;
bool lb_expectations_read(lb_topology *topology, const struct lb_value *list, lb_error *error);
void lb_expectations_free(lb_expectations *expectations);
