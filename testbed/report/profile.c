#include "testbed/report/profile.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/abi/profile.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "controller/planner/csv_reader.h"
#include "controller/planner/traffic.h"
#include "testbed/report/output_file.h"

#define MAX_LISTED_RANKS 8

bool lb_profile_start(const char *collection, const lb_topology *topology, lb_error *error)
{
    const lb_optical *optical = &topology->optical;
    unsigned long long threshold =
        optical->node == LB_NO_NODE ? LB_DEFAULT_THRESHOLD : optical->threshold;
    char *heading = lb_format(LB_PROFILE_HEADING, threshold);
    bool written = lb_file_write(collection, heading, strlen(heading), error);
    free(heading);
    return written;
}

/* How many ranks have written each number after a mark. The caller frees the counts. */
static uint32_t *count_marks(const char *text, const char *mark)
{
    uint32_t *counts = lb_calloc(LB_MAX_TRAFFIC_RANKS, sizeof *counts);
    for (const char *at = text; (at = strstr(at, mark));) {
        at += strlen(mark);
        counts[MIN(strtoul(at, NULL, 10), LB_MAX_TRAFFIC_RANKS - 1)]++;
    }
    return counts;
}

/* Such as "rank 1" or "ranks 0 2 3", without commas, as it goes into a CSV cell. NULL if every rank
 * of every job has ended. The caller frees it.
 *
 * A rank that begins writes the size of its job, so n marks of size s stand for ceil(n / s) jobs,
 * even if a rank died before its mark. Rank r must end once for every job that is larger than r. */
static char *missing_ranks(const char *text)
{
    uint32_t *began = count_marks(text, LB_PROFILE_BEGAN);
    uint32_t *ended = count_marks(text, LB_PROFILE_ENDED);
    uint32_t larger_jobs = 0;
    for (uint32_t size = 1; size < LB_MAX_TRAFFIC_RANKS; size++)
        larger_jobs += howmany(began[size], size);
    char list[MAX_LISTED_RANKS * sizeof " 4294967295"] = "";
    size_t count = 0;
    for (uint32_t rank = 0; larger_jobs > 0; rank++) {
        if (ended[rank] < larger_jobs && count++ < MAX_LISTED_RANKS)
            snprintf(list + strlen(list), sizeof list - strlen(list), " %u", rank);
        larger_jobs -= howmany(began[rank + 1], rank + 1);
    }
    free(began);
    free(ended);
    if (count > MAX_LISTED_RANKS)
        return lb_format("ranks%s and %zu more", list, count - MAX_LISTED_RANKS);
    return count ? lb_format("rank%s%s", count > 1 ? "s" : "", list) : NULL;
}

/* p.csv becomes p.partial.csv. */
static lb_path partial_path(const char *path)
{
    size_t stem = strlen(path);
    if (fnmatch("*.csv", path, FNM_CASEFOLD) == 0)
        stem -= strlen(".csv");
    return lb_output_is_stream(path) ? lb_path_of("%s", path)
                                     : lb_path_of("%.*s.partial.csv", (int)stem, path);
}

/* Also on success, `error` tells the user what is missing and where the rows are. */
static bool save_partial(const char *path, const char *rows, const char *missing, lb_error *error)
{
    lb_path partial = partial_path(path);
    char *text = lb_format(LB_PARTIAL_TRAFFIC "%s\n%s", missing, rows);
    lb_error cause;
    bool saved = lb_output_save(LB_OUTPUT_PROFILE, partial.text, text, &cause);
    free(text);
    lb_fail(error, "the profile lacks %s, which did not reach MPI_Finalize", missing);
    if (!saved)
        lb_fail(error, "%s; %s", error->text, cause.text);
    else if (strcmp(partial.text, path) != 0)
        lb_fail(error, "%s; '%s' was not written, and the other ranks' messages are in '%s'",
                error->text, LB_SHOWN_PATH(path), LB_SHOWN_PATH(partial.text));
    return saved;
}

typedef enum {
    SAVED_WHOLE,
    INCOMPLETE, /* through the jobs' fault */
    NOT_SAVED,
} save_outcome;

static save_outcome save_collected(const char *text, size_t size, const char *path, lb_error *error)
{
    if (!strstr(text, LB_PROFILE_BEGAN)) {
        lb_fail(error, "there is no profile, as no rank finished MPI_Init; '%s' was not written",
                LB_SHOWN_PATH(path));
        return INCOMPLETE;
    }
    lb_traffic traffic;
    if (!lb_traffic_parse("the ranks' notes", text, size, &traffic, error)) {
        lb_fail(error, "cannot make the profile: %s", error->text);
        return NOT_SAVED;
    }
    char *missing = missing_ranks(text);
    if (traffic.count == 0 && !missing)
        lb_log("the profile is empty: no rank sent a message to another");
    char *rows = lb_traffic_csv(&traffic);
    bool saved = missing ? save_partial(path, rows, missing, error)
                         : lb_output_save(LB_OUTPUT_PROFILE, path, rows, error);
    free(rows);
    lb_traffic_clear(&traffic);
    save_outcome outcome = !saved ? NOT_SAVED : missing ? INCOMPLETE : SAVED_WHOLE;
    free(missing);
    return outcome;
}

static save_outcome save(const char *collection, const char *path, lb_error *error)
{
    size_t size = 0;
    char *text = lb_csv_load(collection, &size, error);
    if (!text) {
        lb_fail(error, "cannot make the profile: %s", error->text);
        return NOT_SAVED;
    }
    text = lb_realloc(text, size + 1, 1);
    text[size] = '\0';
    save_outcome outcome = save_collected(text, size, path, error);
    free(text);
    return outcome;
}

bool lb_profile_save(const char *collection, const char *path, lb_user writer, bool command_failed,
                     lb_error *error)
{
    save_outcome outcome =
        lb_user_borrow(writer, error) ? save(collection, path, error) : NOT_SAVED;
    lb_user_return();
    if (outcome == INCOMPLETE && command_failed)
        lb_log("%s", error->text);
    return outcome == SAVED_WHOLE || (outcome == INCOMPLETE && command_failed);
}
