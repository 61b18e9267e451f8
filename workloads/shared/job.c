#include "workloads/shared/job.h"

#include <errno.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "workloads/shared/result.h"

static struct {
    int rank, ranks;
    bool json, help;
    json_t *checks;
    bool failed;
} job;

int lb_job_rank(void)
{
    return job.rank;
}

int lb_job_ranks(void)
{
    return job.ranks;
}

/* mpirun ends every rank once one exits with an error, so output must be out before that. */
static int leave(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "%s: cannot write the result\n", program_invocation_short_name);
        status = 1;
    }
    json_decref(job.checks);
    MPI_Finalize();
    return status;
}

/* Whether all ranks are fine. If not, one of them has printed why. */
__attribute__((format(printf, 3, 0))) static bool agree(bool fine, const char *check,
                                                        const char *format, va_list arguments)
{
    int first = fine ? job.ranks : job.rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first != job.rank)
        return first == job.ranks;

    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    for (char *letter = text; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == 0x7f)
            *letter = '?';
    if (check)
        fprintf(stderr, "%s: check \"%s\" failed: %s\n", program_invocation_short_name, check,
                text);
    else
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
    return false;
}

void lb_job_require(bool fine, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fine = agree(fine, NULL, format, arguments);
    va_end(arguments);
    if (!fine)
        exit(leave(2));
}

void lb_job_check(const char *name, bool passed, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    passed = agree(passed, name, format, arguments);
    va_end(arguments);
    json_object_set_new(job.checks, name, json_boolean(passed));
    job.failed |= !passed;
}

bool lb_job_verified(void)
{
    return !job.failed;
}

static lb_workload_option *with_shared_options(const lb_workload_option *table)
{
    const lb_workload_option shared[] = {
        {"--json", LB_OPTION_FLAG, &job.json, .help = "print the result as one JSON object"},
        {"--help", LB_OPTION_FLAG, &job.help, .help = "print this help"},
        {0},
    };
    size_t rows = 0;
    while (table[rows].name)
        rows++;
    lb_workload_option *all = lb_job_allocate(rows * sizeof *table + sizeof shared);
    memcpy(all, table, rows * sizeof *table);
    memcpy(all + rows, shared, sizeof shared);
    return all;
}

void lb_job_start(int argc, char **argv, const char *summary, const lb_workload_option *table)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    job.checks = json_object();

    lb_workload_option *options = with_shared_options(table);
    lb_option_error error = {""};
    bool understood = lb_options_parse(options, argc, argv, &error);
    if (job.help && job.rank == 0) {
        printf("Usage: mpirun -np N %s [OPTIONS]\n\n%s\n\n", program_invocation_short_name,
               summary);
        lb_options_print(options, stdout);
        puts("\nExit status: 0 verified, 1 a check failed, 2 bad input.");
    }
    free(options);
    if (job.help)
        exit(leave(0));
    lb_job_require(understood, "%s", error.text);
}

void lb_job_require_memory(double bytes)
{
    const double gib = 1 << 30;
    double present = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    lb_job_require(bytes <= present,
                   "rank %d needs %.1f GiB of memory and its machine has %.1f; "
                   "choose a smaller problem",
                   job.rank, bytes / gib, present / gib);
}

void *lb_job_allocate(size_t bytes)
{
    void *memory = malloc(bytes ? bytes : 1);
    if (!memory) {
        fprintf(stderr, "%s: rank %d cannot allocate %zu bytes; choose a smaller problem\n",
                program_invocation_short_name, job.rank, bytes);
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    explicit_bzero(memory, bytes); /* a memset would be turned into calloc, which is lazy */
    return memory;
}

double lb_job_max(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

double lb_job_sum(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

uint64_t lb_job_total(uint64_t value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

int lb_job_finish(json_t *result)
{
    if (job.rank == 0) {
        json_object_set(result, "checks", job.checks);
        json_object_set_new(result, "verified", json_boolean(!job.failed));
        lb_result_print(result, job.json, stdout);
    }
    json_decref(result);
    return leave(job.failed ? 1 : 0);
}
