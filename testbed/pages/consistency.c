#include "testbed/pages/consistency.h"

#include <string.h>

#include "common/memory.h"

#define ANY (UINT64_C(1) << 60) /* the limit of a column that is no index */

/* Whether the text is whole rows, with each number below its column's limit. */
static bool is_table(const char *text, const uint64_t *limits, size_t width)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t count = 0;
    uint64_t value = 0;
    unsigned shift = 0;
    for (; *text; text++) {
        const char *found = strchr(digits, *text);
        if (!found || shift >= 60)
            return false;
        uint64_t digit = (uint64_t)(found - digits);
        value |= digit % 32 << shift;
        shift += 5;
        if (digit >= 32)
            continue;
        if (value >= limits[count++ % width])
            return false;
        value = shift = 0;
    }
    return shift == 0 && count % width == 0;
}

#define IS_TABLE(text, ...)                                                                        \
    is_table(text, (uint64_t[]){__VA_ARGS__}, LB_COUNT(((uint64_t[]){__VA_ARGS__})))
#define NOT_A_TABLE "is not a packed table that fits the report"

static bool check_timeline(const lb_timeline *timeline, const lb_job_list *jobs, lb_error *error)
{
    size_t threads = timeline->thread_count;
    for (size_t i = 0; i < threads; i++) {
        if (timeline->threads[i].job >= jobs->count)
            return lb_bad_input(error, "'timeline.threads[%zu].job' is not one of the jobs", i);
        if (!IS_TABLE(timeline->threads[i].calls, ANY, ANY, timeline->names.count, ANY))
            return lb_bad_input(error, "'timeline.threads[%zu].calls' " NOT_A_TABLE, i);
    }
    if (!IS_TABLE(timeline->messages, ANY, ANY, threads, threads, ANY))
        return lb_bad_input(error, "'timeline.messages' " NOT_A_TABLE);
    for (size_t i = 0; i < timeline->link_count; i++)
        if (!IS_TABLE(timeline->links[i].spans, ANY, ANY, ANY, ANY))
            return lb_bad_input(error, "'timeline.links[%zu].spans' " NOT_A_TABLE, i);
    for (size_t i = 0; i < timeline->path_count; i++) {
        const lb_timeline_path *path = &timeline->paths[i];
        if (path->job >= jobs->count)
            return lb_bad_input(error, "'timeline.paths[%zu].job' is not one of the jobs", i);
        if (!IS_TABLE(path->steps, ANY, ANY, jobs->items[path->job].critical_path_count,
                      threads + 1, timeline->link_count + 1))
            return lb_bad_input(error, "'timeline.paths[%zu].steps' " NOT_A_TABLE, i);
    }
    return true;
}

static bool has_sound_calls(const json_t *rank)
{
    json_t *calls = json_object_get(rank, "calls");
    const char *name = NULL;
    const json_t *call = NULL;
    json_object_foreach (calls, name, call)
        if (!json_is_integer(json_object_get(call, "count")) ||
            !json_is_number(json_object_get(call, "seconds")))
            return false;
    return !calls ||
           (json_is_object(calls) && json_is_number(json_object_get(rank, "compute_seconds")));
}

bool lb_page_check_report(const lb_run_report *report, lb_error *error)
{
    const lb_job_list *jobs = &report->jobs;
    for (size_t i = 0; i < jobs->count; i++)
        for (size_t k = 0; k < jobs->items[i].rank_count; k++)
            if (!has_sound_calls(json_array_get(jobs->items[i].ranks_json, k)))
                return lb_bad_input(error,
                                    "'jobs[%zu].ranks[%zu].calls' lacks a call's count or "
                                    "seconds, or 'compute_seconds' beside it",
                                    i, k);
    return !report->timeline || check_timeline(report->timeline, jobs, error);
}
