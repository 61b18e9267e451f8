#include "testbed/trace/path_parts.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

#define MAX_NAMED 4
#define MIN_NAMED_SHARE 0.02

static const struct {
    const char *name;
    const char *before, *after; /* They stand around a part's name. */
    const char *all;            /* for the sum of its parts */
} kinds[] = {
    [LB_PART_COMPUTE] = {"compute", "computing on ", "", "computing"},
    [LB_PART_MPI] = {"mpi", "inside MPI on ", "", "inside MPI"},
    [LB_PART_RELAY] = {"relay", "in the relay thread on ", "", "in relay threads"},
    [LB_PART_LINK] = {"link", "waiting for ", "", "waiting for links"},
    [LB_PART_RETRANSMISSION] = {"retransmission", "recovering from losses on ", "",
                                "recovering from losses"},
    [LB_PART_SETUP] = {"setup", "waiting for the circuit ", " to come up",
                       "waiting for circuits to come up"},
    [LB_PART_SLICE] = {"slice", "waiting for a slice on ", "", "waiting for slices"},
    [LB_PART_RING] = {"ring", "waiting for the AWG ", "", "waiting for the AWG ring"},
    [LB_PART_SCHEDULER] = {"scheduler", "stopped by the ", "", "stopped by the scheduler"},
    [LB_PART_OTHER] = {"other", "waiting for the cluster's ", "",
                       "waiting for the cluster's daemons"},
};

typedef struct {
    lb_part_kind kind;
    uint32_t subject;
    uint32_t index; /* in order of being met */
    lb_time time;
} sum;

struct lb_path_tally {
    lb_time start, end;
    void *tree; /* of the sums, by kind and subject */
    sum **sums;
    size_t sum_count;
    lb_path_step *steps; /* the last first */
    size_t step_count, max_steps;
    lb_time interval; /* of the sample; 0 while all steps are kept */
};

lb_path_tally *lb_path_tally_new(lb_time start, lb_time end, size_t max_steps)
{
    lb_path_tally *tally = lb_malloc(sizeof *tally);
    *tally = (lb_path_tally){.start = start, .end = end, .max_steps = max_steps};
    return tally;
}

static int by_subject(const void *one, const void *other)
{
    const sum *a = one;
    const sum *b = other;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : (a->subject > b->subject) - (a->subject < b->subject);
}

static sum *sum_for(lb_path_tally *tally, const lb_path_piece *piece)
{
    sum wanted = {piece->kind, piece->subject, (uint32_t)tally->sum_count, 0};
    sum **found = tfind(&wanted, &tally->tree, by_subject);
    if (found)
        return *found;
    sum *fresh = lb_malloc(sizeof *fresh);
    *fresh = wanted;
    tsearch(fresh, &tally->tree, by_subject);
    tally->sums = lb_grown(tally->sums, tally->sum_count, sizeof(sum *));
    return tally->sums[tally->sum_count++] = fresh;
}

static lb_time snapped(const lb_path_tally *tally, lb_time time)
{
    if (!tally->interval || time == tally->end)
        return time;
    return time - (time - tally->start) % tally->interval;
}

static void add_step(lb_path_tally *tally, lb_path_step step)
{
    step.begin = snapped(tally, step.begin);
    step.end = snapped(tally, step.end);
    lb_path_step *later = tally->step_count ? &tally->steps[tally->step_count - 1] : NULL;
    if (later &&
        (step.begin == step.end || (later->part == step.part && later->thread == step.thread &&
                                    later->directed_link == step.directed_link))) {
        later->begin = step.begin;
        return;
    }
    tally->steps = lb_grown(tally->steps, tally->step_count, sizeof *tally->steps);
    tally->steps[tally->step_count++] = step;
}

static void begin_sampling(lb_path_tally *tally)
{
    lb_path_step *all = tally->steps;
    size_t count = tally->step_count;
    tally->interval = (tally->end - tally->start) / (lb_time)tally->max_steps + 1;
    tally->steps = NULL;
    tally->step_count = 0;
    for (size_t i = 0; i < count; i++)
        add_step(tally, all[i]);
    free(all);
}

void lb_path_tally_add(lb_path_tally *tally, lb_path_piece piece)
{
    if (piece.end <= piece.begin)
        return;
    sum *own = sum_for(tally, &piece);
    own->time += piece.end - piece.begin;
    add_step(tally,
             (lb_path_step){piece.begin, piece.end, own->index, piece.directed_link, piece.thread});
    if (tally->step_count > tally->max_steps && !tally->interval)
        begin_sampling(tally);
}

static char *name_of(const sum *part, const lb_topology *topology)
{
    switch (part->kind) {
    case LB_PART_LINK:
    case LB_PART_RETRANSMISSION:
    case LB_PART_SLICE:
        return lb_strdup(topology->links[part->subject].name);
    case LB_PART_SETUP:
        return lb_format("%s-%s", topology->nodes[part->subject >> 16].name,
                         topology->nodes[part->subject & UINT16_MAX].name);
    case LB_PART_RING:
    case LB_PART_SCHEDULER:
        return lb_strdup(kinds[part->kind].name);
    case LB_PART_OTHER:
        return lb_strdup("daemons");
    default:
        return lb_strdup(topology->nodes[part->subject].name);
    }
}

static int greatest_first(const void *one, const void *other)
{
    const sum *a = *(sum *const *)one;
    const sum *b = *(sum *const *)other;
    return a->time != b->time ? (a->time < b->time) - (a->time > b->time) : by_subject(a, b);
}

lb_critical_path lb_path_tally_finish(lb_path_tally *tally, const lb_topology *topology)
{
    lb_critical_path path = {lb_calloc(tally->sum_count, sizeof *path.parts), tally->sum_count,
                             lb_calloc(tally->step_count, sizeof *path.steps), tally->step_count};
    uint32_t *places = lb_calloc(tally->sum_count, sizeof *places);
    if (tally->sum_count)
        qsort(tally->sums, tally->sum_count, sizeof(sum *), greatest_first);
    for (uint32_t i = 0; i < tally->sum_count; i++) {
        const sum *part = tally->sums[i];
        char *name = name_of(part, topology);
        places[part->index] = i;
        path.parts[i] = (lb_path_part){
            lb_strdup(kinds[part->kind].name), name,
            lb_format("%s%s%s", kinds[part->kind].before, name, kinds[part->kind].after),
            (double)part->time / LB_SECOND};
    }
    for (size_t i = 0; i < path.step_count; i++) {
        path.steps[i] = tally->steps[path.step_count - 1 - i];
        path.steps[i].part = places[path.steps[i].part];
    }
    tdestroy(tally->tree, free);
    free(places);
    free(tally->sums);
    free(tally->steps);
    free(tally);
    return path;
}

static void add_sums_by_kind(lb_strv *shares, const lb_logged_job *job)
{
    double sums[LB_COUNT(kinds)] = {0};
    for (size_t i = 0; i < job->critical_path_count; i++)
        for (size_t kind = 0; kind < LB_COUNT(kinds); kind++)
            if (strcmp(job->critical_path[i].kind, kinds[kind].name) == 0)
                sums[kind] += job->critical_path[i].seconds / job->seconds;
    for (;;) {
        size_t most = 0;
        for (size_t kind = 1; kind < LB_COUNT(kinds); kind++)
            most = sums[kind] > sums[most] ? kind : most;
        if (sums[most] < MIN_NAMED_SHARE)
            return;
        lb_strv_add(shares, "%.0f%% %s", 100 * sums[most], kinds[most].all);
        sums[most] = 0;
    }
}

char *lb_path_summary(const lb_logged_job *job)
{
    lb_strv shares = {0};
    double named = 0;
    for (size_t i = 0; i < MIN(job->critical_path_count, MAX_NAMED); i++) {
        double share = job->critical_path[i].seconds / job->seconds;
        if (i > 0 && share < MIN_NAMED_SHARE)
            break;
        lb_strv_add(&shares, "%.0f%% %s", 100 * share, job->critical_path[i].description);
        named += share;
    }
    char *text = lb_strv_join(shares.items, ", ");
    lb_strv_clear(&shares);
    if (named >= 0.5)
        return text;
    add_sums_by_kind(&shares, job);
    char *sums = lb_strv_join(shares.items, ", ");
    char *both = lb_format("%s; in all, %s", text, sums);
    lb_strv_clear(&shares);
    free(sums);
    free(text);
    return both;
}
