/* The ledger: a file to which every rank appends its times and counters, and from which the run
 * report takes its jobs. Being a file, it outlives any rank and the controller. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/clock.h"
#include "common/error.h"

/* Inside a cluster, the ledger's path. The file exists, and the cluster's user may write to it. */
#define LB_JOB_LOG_VARIABLE "LAMBDABED_LEDGER"
/* Optional: a label for the jobs that one command starts, to tell them from others. */
#define LB_JOB_LOG_LABEL_VARIABLE "LAMBDABED_LABEL"
/* Optional: asks each rank to record its "setup", with the MCA parameters in this list:
 * {"program", "libraries", "arguments", "parameter_files": paths, "btls": {NAME: true},
 *  "parameters": {NAME: {"value", "loaded", and "needs" if a switch for it is off}}}. */
#define LB_JOB_LOG_SETUP_VARIABLE "LAMBDABED_SETUP"

typedef struct {
    const char *label; /* may be NULL */
    const char *job;   /* the same for all ranks of a job, and for no other job */
    uint32_t rank;
    const char *host;
} lb_job_log_author;

/* Appends facts about a rank and releases them. "started" and "finished" are lb_time values,
 * and "id" is the job's. Any other is a counter, and appears in the report under its name. */
bool lb_job_log_append(const char *path, const lb_job_log_author *author, json_t *facts,
                       lb_error *error);

/* The same for this process, a rank of that job of mpirun's, if it runs in a cluster. */
void lb_job_log_record(uint32_t job_id, uint32_t rank, json_t *facts);

/* The first record's "started", or 0 while there is none. */
lb_time lb_job_log_first_start(const char *path);

/* The report's "jobs" array, in order of starting; with a label, only the jobs that carry it.
 * What was not measured is null: the seconds of a job in which a rank did not finish, and the byte
 * counters of a rank that used another BTL. */
json_t *lb_job_log_jobs(const char *path, const char *label, lb_error *error);

/* The time in which any of a report's jobs ran, or -1 if one has not finished. */
double lb_jobs_seconds(const json_t *jobs);

/* Whether one of them was running so many seconds after the ledger's first start. */
bool lb_jobs_run_at(const json_t *jobs, double seconds);
