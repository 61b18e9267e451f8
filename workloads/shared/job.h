/* What every workload does on MPI_COMM_WORLD: it starts, refuses bad input with status 2, records
 * its checks, and prints its result. An error is printed once, however many ranks find it.
 *
 * "Collective" means that every rank must make the call. */
#pragma once

#include <jansson.h>

#include "workloads/shared/options.h"

#define LB_JOB_PRINTF(pattern) __attribute__((format(printf, pattern, (pattern) + 1)))

/* Starts MPI and reads the command line, adding --json and --help to the table.
 * Does not return after --help or a bad option. */
void lb_job_start(int argc, char **argv, const char *summary, const lb_workload_option *table);

int lb_job_rank(void);
int lb_job_ranks(void);

/* Collective. If `fine` is false on any rank, the lowest such rank prints its message and all
 * exit with status 2. */
void lb_job_require(bool fine, const char *format, ...) LB_JOB_PRINTF(2);

/* Collective. Refuses a job in which one rank alone would outgrow its machine's memory. */
void lb_job_require_memory(double bytes);

/* Zeroed memory, already paged in so that no timed part pays for that. Aborts the job if there
 * is none. */
void *lb_job_allocate(size_t bytes);

/* Collective. Records a check, which fails if `passed` is false on any rank. The message is that
 * of the lowest such rank. */
void lb_job_check(const char *name, bool passed, const char *format, ...) LB_JOB_PRINTF(3);

/* Whether every check so far has passed. The same on all ranks. */
bool lb_job_verified(void);

/* Collective, and every rank gets the answer. */
double lb_job_max(double value);
double lb_job_sum(double value);
uint64_t lb_job_total(uint64_t value); /* modulo 2^64 */

/* Collective. Adds the checks to rank 0's result and prints it, releases the result and ends MPI.
 * Gives the exit status: 1 if a check failed. */
int lb_job_finish(json_t *result);
