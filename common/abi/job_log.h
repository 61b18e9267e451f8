/* The job log: a file of JSON lines to which every rank appends its times and counters, and from
 * which the run report takes its jobs. It is a file so that it outlives any rank and any daemon.
 *
 * A line holds some facts about one rank. The reader merges a rank's lines, and passes facts that
 * it does not know on to the report, so a new counter needs no change here. */
#pragma once

#include <stdint.h>

#include "common/clock.h"
#include "common/record.h"

/* Inside a cluster, the log's path. The file exists, and the cluster's user may write to it. */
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
 * "id" is the scheduler's number for the job, "mpi" names the library, and "thread" is the clock's
 * for the thread that called MPI_Init. Any other appears in the report under its name. */
bool lb_job_log_append(const char *path, const lb_job_log_author *author, json_t *facts,
                       lb_error *error);

/* The same for this process, a rank of that job of mpirun's. Outside a cluster it does nothing. */
void lb_job_log_record(uint32_t job_id, uint32_t rank, json_t *facts);

/* The first line's "started", or 0 while there is none. */
lb_time lb_job_log_first_start(const char *path);

/* The main counters of the shared memory. The type's field i has the name of counts[i]. */
typedef struct {
    int64_t counts[8];
} lb_logged_dsm;

extern const lb_record_type lb_logged_dsm_type;

/* The facts about a rank that the testbed itself reads. */
typedef struct {
    uint32_t rank;
    char *host;
    int64_t payload_bytes, wire_bytes, relayed_bytes; /* -1 under another BTL */
    json_t *sent_to;                                  /* {RANK: payload bytes}, or NULL */
    json_t *setup;                                    /* see LB_JOB_LOG_SETUP_VARIABLE, or NULL */
    uint32_t thread;                                  /* It is not in a report. */
    lb_logged_dsm *dsm;                               /* or NULL */
} lb_logged_rank;

/* Something that a job's time is made of. docs/tracing.md lists the kinds. */
typedef struct {
    char *kind, *name;
    char *description; /* such as "waiting for s0-s4" */
    double seconds;
} lb_path_part;

/* A job lasts from the first rank's leaving MPI_Init to the last one's entering MPI_Finalize. */
typedef struct {
    uint32_t *id;   /* NULL unless it was submitted */
    char *mpi;      /* its name and version, or NULL */
    double began;   /* seconds after the log's first start; NAN if a rank recorded no start */
    double seconds; /* NAN unless every rank has finished */
    lb_time started, finished; /* the same two instants on the clock; they are not in a report */
    lb_logged_rank *ranks;
    size_t rank_count;
    json_t *ranks_json; /* the same ranks with all of their facts, which is what gets written */
    lb_path_part *critical_path; /* greatest first; NULL unless the job was traced and finished */
    size_t critical_path_count;
} lb_logged_job;

extern const lb_record_type lb_logged_job_type;

typedef struct {
    lb_logged_job *items; /* in order of starting */
    size_t count;
} lb_job_list;

/* With a label, reads only the jobs that carry it. On failure the list is {0}. */
bool lb_job_log_read(const char *path, const char *label, lb_job_list *jobs, lb_error *error);
void lb_job_list_clear(lb_job_list *jobs);

/* The time in which any of the jobs ran, or NAN if one has not finished. */
double lb_job_list_seconds(const lb_job_list *jobs);

/* Whether a job was running so many seconds after the log's first start. */
bool lb_job_list_runs_at(const lb_job_list *jobs, double seconds);
