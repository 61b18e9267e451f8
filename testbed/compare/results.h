/* A comparison's results as a record. One table of fields writes and reads their file, and
 * docs/experiments.md gives the meaning of each key. No I/O.
 *
 * Runs are numbered from 0 and come in rounds, in which each variant runs once. A run's number
 * alone decides its variant and its repeat, so an interrupted comparison can go on where it
 * stopped. */
#pragma once

#include "testbed/compare/confidence.h"
#include "testbed/compare/experiment_spec.h"
#include "testbed/report/verdict.h"

#define LB_COMPARISON_FORMAT 1

typedef struct {
    int64_t host, uplink, direct, optical, awg;
} lb_bytes_by_kind;

/* The greatest part of a traced run's critical path, over all of its jobs. */
typedef struct {
    char *description;
    double share; /* from 0 to 1 */
} lb_greatest_part;

typedef struct {
    char *variant;
    uint32_t repeat; /* from 1 */
    double value;    /* of the measure */
    double seconds;  /* NAN if a job did not finish */
    lb_fidelity fidelity;
    lb_bytes_by_kind bytes;
    /* Release 0.1.0 did not record these. */
    size_t jobs;
    lb_strv void_reasons;
    char *errors; /* the end of the error output, or NULL */
    double dilation;
    char *report, *trace;            /* paths from the folder of the results; each may be NULL */
    lb_greatest_part *greatest_part; /* or NULL */
    char *machine;                   /* its name, or NULL */
} lb_compared_run;

void lb_compared_run_clear(lb_compared_run *run);

/* A speed-up over the first series of a sweep (testbed/compare/sweep.h). */
typedef struct {
    char *against;
    double ratio; /* or NAN */
    lb_interval interval;
} lb_series_speed_up;

/* One variant's row of the table. A number that it lacks is NAN. */
typedef struct {
    char *variant;
    size_t runs, ok;
    double median, min, max;
    char *published; /* or NULL */
    bool is_void;
    lb_strv notes; /* why it has no speed-up */
    char *against;
    double speed_up;
    lb_interval median_interval, speed_up_interval;
    lb_series_speed_up *in_series;   /* NULL unless the variants form several series */
    lb_greatest_part *greatest_part; /* of its middle run, or NULL */
} lb_summary_row;

/* Whether its median measures what its name says. If not, the flaw is the cause in a few words. */
static inline bool lb_summary_row_is_good(const lb_summary_row *row)
{
    return row->ok > 0 && !row->is_void;
}

static inline const char *lb_summary_row_flaw(const lb_summary_row *row)
{
    return row->is_void ? "void" : row->runs ? "no run is ok" : "not run yet";
}

extern const lb_record_type lb_summary_row_type;

/* Maps by name, which testbed/compare/dependencies.h keeps. A digest of null means "not there". */
typedef struct {
    json_t *variables; /* to a value, or to its digest */
    json_t *files;     /* to a digest */
    json_t *outputs;   /* to true */
    json_t *variants;  /* to what the variant's first good run ran on */
} lb_dependencies;

typedef struct {
    int format;
    char *version;
    lb_experiment_spec experiment;
    json_t *experiment_json; /* the same as it was given, which is what gets written */
    double dilation;
    lb_summary_row *summary;
    size_t row_count;
    lb_compared_run *runs;
    size_t run_count;
    /* Release 0.1.0 did not record these. */
    lb_dependencies *dependencies;
    uint32_t repeats;
    bool finished;
    bool is_exact; /* All variants repeat exactly, and so give the same on any machine. */
    /* Runs that have ended while an earlier one is missing. They count once it is there. */
    lb_compared_run *later_runs;
    size_t later_count;
} lb_results;

/* With no runs yet. It keeps a reference to the experiment. On failure the results are {0}. */
bool lb_results_init(lb_results *results, json_t *experiment, lb_error *error);

/* On failure the results are {0}, and the error names the key. The caller adds the source. */
bool lb_results_decode(const json_t *json, lb_results *results, lb_error *error);

json_t *lb_results_encode(const lb_results *results);
void lb_results_clear(lb_results *results);

/* The variant of the run with this number. Every other round goes backwards, so that a machine
 * whose speed drifts favours no variant. */
size_t lb_results_variant_index(const lb_results *results, size_t number);
const lb_variant *lb_results_variant(const lb_results *results, size_t number);

/* The number of a variant's run in the same round as another run. */
size_t lb_results_number_beside(const lb_results *results, size_t variant_index, size_t number);

/* It may be one of the later runs. NULL if the results lack it. */
const lb_compared_run *lb_results_run(const lb_results *results, size_t number);

/* How many runs a finished comparison has: the repeats asked for, and only whole rounds. */
size_t lb_results_planned(const lb_results *results);

/* Takes over a run, in place of any that had its number, and gives it its variant and repeat. Any
 * run that now turns out to lack jobs is marked as failed. The summary is left as it is. */
void lb_results_put(lb_results *results, size_t number, lb_compared_run run);

/* A higher number may let later runs count. */
void lb_results_set_repeats(lb_results *results, uint32_t repeats);

/* Puts the reason first, unless the run has failed already. */
void lb_compared_run_fail(lb_compared_run *run, const char *reason);

static inline bool lb_compared_run_is_ok(const lb_compared_run *run)
{
    return run->fidelity.verdict == LB_VERDICT_OK;
}

static inline bool lb_compared_run_has_failed(const lb_compared_run *run)
{
    return run->fidelity.verdict == LB_VERDICT_FAILED;
}
