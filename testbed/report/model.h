/* The run report as a record. One table of fields writes it and reads it, and docs/commands.md
 * gives the meaning of each key. Times are emulated seconds from the report's beginning. No I/O.
 *
 * Other modules define the topology, the link changes and the schedule. Each of those is carried
 * whole in a member that ends in _json, which is what gets written. Decoding also fills the member
 * beside it with the part that the testbed reads. */
#pragma once

#include "common/abi/job_log.h"
#include "testbed/report/links.h"
#include "testbed/report/timeline.h"
#include "testbed/report/verdict.h"

#define LB_REPORT_FORMAT 1

typedef struct {
    uint32_t circuits; /* the budget that was in force */
} lb_reported_optical;

typedef struct {
    char *name;
    lb_reported_optical *optical; /* or NULL */
} lb_reported_topology;

typedef struct {
    char *name, *description;
    bool up;
    double seconds;
} lb_reported_link_change;

/* One of the topology's events. Its times count from the start of the cluster's first job. */
typedef struct {
    char *what;
    double at;      /* when it was due */
    double seconds; /* when it had been carried out, or NAN */
    char *error;    /* or NULL */
    uint32_t times; /* that it has happened; the rest is about the first of them */
} lb_reported_event;

typedef struct {
    lb_strv hosts;
    double from, to; /* `to` is NAN while the circuit is up. */
} lb_circuit_span;

extern const lb_record_type lb_circuit_span_type;

/* What it takes to repeat the run. Both lists are {0} unless one command line made it. */
typedef struct {
    char *version, *topology_file;
    lb_strv command, environment;
} lb_provenance;

typedef struct {
    uint32_t id, ranks;
    char *command;
    lb_strv partition; /* its hosts; empty until it is placed */
} lb_reported_submission;

typedef struct {
    uint32_t job;
    double from, to; /* `to` is NAN while the job runs. */
} lb_reported_time_slice;

typedef struct {
    lb_reported_submission *jobs;
    size_t job_count;
    lb_reported_time_slice *slices;
    size_t slice_count;
} lb_reported_schedule;

extern const lb_record_type lb_reported_schedule_type;

/* What could not be measured is NAN, or a list whose pointer is NULL. */
typedef struct {
    int format;
    int exit_status; /* -1 for none */
    double wall_seconds, seconds, dilation;
    lb_fidelity fidelity;
    char *plan, *datapath;
    lb_reported_topology topology;
    json_t *topology_json;
    lb_reported_links links;
    lb_reported_link_change *link_changes;
    size_t link_change_count;
    json_t *link_changes_json;
    lb_reported_event *events;
    size_t event_count;
    lb_circuit_span *circuit_spans;
    size_t circuit_span_count;
    json_t *optical_schedule; /* that ran at the end, or NULL */
    lb_provenance provenance;
    json_t *machines;               /* NULL unless it ran on Slurm's */
    lb_reported_schedule *schedule; /* NULL if no job was submitted */
    json_t *schedule_json;
    lb_job_list jobs;
    lb_timeline *timeline; /* NULL unless the run was traced */
} lb_run_report;

json_t *lb_run_report_encode(const lb_run_report *report);

/* On failure the report is {0}, and the error names the key. The caller adds the source. */
bool lb_run_report_decode(const json_t *json, lb_run_report *report, lb_error *error);

void lb_run_report_clear(lb_run_report *report);

/* The emulated time that the report covers, or 0 if that was not measured. */
double lb_run_report_length(const lb_run_report *report);
