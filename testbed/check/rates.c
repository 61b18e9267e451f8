/* Rates. Hosts offer a link more than it can carry, and no other link more than that can. Frames
 * then leave it back to back, and their times of arrival tell its rate. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/check/groups.h"

/* Times a link's rate, where other links allow, so that one that is too fast shows too. */
#define OFFERED 1.5
#define PLAIN_SHARE (1.0 / 16) /* of the rate, that a series offers at least unless it is slow */
#define TOLERANCE 0.001
#define MAX_BLUR 0.009 /* that is added to it */
#define ROUNDING 2e-9  /* seconds */
#define FRAMES_A_SERIES 16
#define FRAMES_UNDER_LOSS 200
#define MIN_SURVIVAL 0.7 /* so that most frames still follow their predecessor */
#define FRAMES_A_QUEUE 8
#define MAX_FRAMES 20000
#define LONGEST 20.0 /* seconds */

static double rate_of(const lb_topology *topology, uint32_t way)
{
    uint64_t rate = topology->links[way / 2].wire.rate;
    return rate == LB_RATE_UNLIMITED ? INFINITY : (double)rate;
}

/* The way's count if the step is not on it. */
static size_t place_of(uint32_t step, const lb_packet_route *way)
{
    size_t place = 0;
    while (place < way->count && way->ways[place] != step)
        place++;
    return place;
}

static lb_way_cost cost_before(const lb_topology *topology, const lb_trial *trial, size_t series)
{
    const lb_packet_route *way = &trial->series[series].course.way;
    return lb_part_cost_of(topology, way, 0, place_of(trial->way, way));
}

static lb_way_cost cost_after(const lb_topology *topology, const lb_trial *trial, size_t series)
{
    const lb_packet_route *way = &trial->series[series].course.way;
    return lb_part_cost_of(topology, way, place_of(trial->way, way) + 1, way->count);
}

static lb_way_cost worst_cost(const lb_topology *topology, const lb_trial *trial)
{
    lb_way_cost worst = lb_way_cost_of(topology, &trial->series->course.way);
    for (size_t i = 1; i < trial->count; i++) {
        lb_way_cost cost = lb_way_cost_of(topology, &trial->series[i].course.way);
        worst =
            (lb_way_cost){MIN(worst.rate, cost.rate),         MAX(worst.bit_time, cost.bit_time),
                          MAX(worst.delay, cost.delay),       MAX(worst.jitter, cost.jitter),
                          MIN(worst.survival, cost.survival), MIN(worst.queue, cost.queue)};
    }
    return worst;
}

/* How far the time between two arrivals may be from that between the two frames' leaving. */
static double blur_of(const lb_topology *topology, const lb_trial *trial)
{
    double slowest = INFINITY;
    for (size_t i = 0; i < trial->count; i++)
        slowest = MIN(slowest, cost_after(topology, trial, i).rate);
    double queueing = slowest < rate_of(topology, trial->way) ? 8 * trial->frame / slowest : 0;
    return ROUNDING + 4 * worst_cost(topology, trial).jitter + queueing;
}

static int compare_times(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

/* When the frames that arrived had left the link, in order. */
static size_t collect_departures(const lb_topology *topology, const lb_trial *trial, double **times)
{
    size_t count = 0;
    for (size_t i = 0; i < trial->count; i++) {
        double onward = lb_way_latency(cost_after(topology, trial, i), trial->frame);
        for (size_t k = 0; k < trial->series[i].passage_count; k++) {
            *times = lb_grown(*times, count, sizeof **times);
            (*times)[count++] = trial->series[i].passages[k].arrived - onward;
        }
    }
    if (count)
        qsort(*times, count, sizeof **times, compare_times);
    return count;
}

/* The median time from a frame to the one `span` later. It uses the times up. */
static double median_span(double *times, size_t count, size_t span)
{
    for (size_t i = 0; i + span < count; i++)
        times[i] = times[i + span] - times[i];
    qsort(times, count - span, sizeof *times, compare_times);
    return times[(count - span) / 2];
}

/* A lost frame has had its time on the link, so under loss only neighbours tell the rate. */
static void judge(const lb_topology *topology, const lb_trial *trial, lb_suite *suite)
{
    double rate = rate_of(topology, trial->way);
    double *times = NULL;
    size_t count = collect_departures(topology, trial, &times);
    if (count < 2) {
        lb_suite_note(suite, LB_FAILED, trial->name, lb_figure_of_rate(rate).text,
                      "%s frame arrived", count ? "only one" : "no");
    } else {
        size_t span = worst_cost(topology, trial).survival < 1 ? 1 : count / 2;
        double bits = 8.0 * trial->frame * (double)span;
        double leeway = TOLERANCE + MIN(blur_of(topology, trial) * rate / bits, MAX_BLUR);
        json_t *range = json_pack("[ff]", (1 - leeway) * rate, (1 + leeway) * rate);
        lb_suite_compare(suite, trial->name, range, bits / median_span(times, count, span),
                         lb_figure_of_rate);
        json_decref(range);
    }
    free(times);
}

/* The series are spread evenly, and reach the link in step however far each has to go. */
static void schedule(const lb_topology *topology, lb_trial *trial, const double *rates,
                     double seconds)
{
    double lead = 0;
    for (size_t i = 0; i < trial->count; i++)
        lead = MAX(lead, lb_way_latency(cost_before(topology, trial, i), trial->frame));
    for (size_t i = 0; i < trial->count; i++) {
        lb_series *one = &trial->series[i];
        one->period = 8 * trial->frame / rates[i];
        double phase = one->period * (double)i / (double)trial->count;
        one->first = lead - lb_way_latency(cost_before(topology, trial, i), trial->frame) + phase;
        one->count = (uint32_t)MAX(ceil((seconds - phase) / one->period), 0);
    }
    trial->seconds =
        lead + OFFERED * seconds + lb_way_latency(worst_cost(topology, trial), trial->frame);
}

/* `rates` are what each series offers. Returns why it cannot be made, or NULL. */
static const char *size_trial(const lb_topology *topology, lb_trial *trial, const double *rates)
{
    double rate = rate_of(topology, trial->way);
    lb_way_cost worst = worst_cost(topology, trial);
    trial->frame = MIN(lb_trial_frame(topology, worst.rate),
                       (uint32_t)MAX(worst.queue / FRAMES_A_QUEUE, LB_MIN_FRAME));
    double frame_time = 8 * trial->frame / rate;
    double span = blur_of(topology, trial) / MAX_BLUR / frame_time;
    if (worst.survival < 1 && (span > 1 || worst.survival < MIN_SURVIVAL))
        return "the losses on its way hide its rate";
    double frames = MAX(2 * span + 2, FRAMES_A_SERIES * (double)trial->count);
    frames = worst.survival < 1 ? MAX(frames, FRAMES_UNDER_LOSS) : frames;
    if (frames > MAX_FRAMES)
        return "jitter or a much slower link on its way hides its rate";
    if (frames * frame_time > LONGEST)
        return "it is so slow that a measurement would take over 20 s";
    schedule(topology, trial, rates, frames * frame_time);
    return NULL;
}

static void plan(const lb_topology *topology, lb_trial trial, const double *rates,
                 lb_trials *trials, lb_suite *suite)
{
    double offered = 0;
    for (size_t i = 0; i < trial.count; i++)
        offered += rates[i];
    const char *obstacle = offered < rate_of(topology, trial.way)
                               ? "the routes cannot bring enough to fill it"
                               : size_trial(topology, &trial, rates);
    trial.judge = judge;
    if (obstacle) {
        lb_suite_note(suite, LB_SKIPPED, trial.name, "", "%s", obstacle);
        free(trial.series);
    } else {
        lb_trials_add(trials, trial);
    }
}

void lb_plan_rate_trial(const lb_topology *topology, const char *name, const lb_course *course,
                        lb_trials *trials, lb_suite *suite)
{
    lb_trial trial = {.way = course->way.ways[0]};
    snprintf(trial.name, sizeof trial.name, "%s", name);
    lb_trial_add(&trial, (lb_series){.course = *course});
    plan(topology, trial, &(double){OFFERED * rate_of(topology, trial.way)}, trials, suite);
}

/* What the links of a way can still add, if it has the step; or else 0. */
static double room_on(const lb_packet_route *way, uint32_t step, const double *left)
{
    double room = place_of(step, way) < way->count ? INFINITY : 0;
    for (size_t i = 0; i < way->count; i++)
        room = MIN(room, left[way->ways[i]]);
    return room;
}

/* Adds series, the nearest first. `left` is what each way can still take. */
static void add_series(const lb_topology *topology, bool only_plain, double *left, lb_trial *trial,
                       double **rates)
{
    double least = only_plain ? PLAIN_SHARE * rate_of(topology, trial->way) : 1;
    uint32_t pairs = topology->host_count * (topology->host_count - 1);
    for (uint32_t pair = 0; pair < pairs && left[trial->way] >= least; pair++) {
        lb_course course = lb_course_nearest(topology, pair);
        double room = room_on(&course.way, trial->way, left);
        if (room < least || (only_plain && lb_way_is_random(lb_way_cost_of(topology, &course.way))))
            continue;
        for (size_t i = 0; i < course.way.count; i++)
            left[course.way.ways[i]] -= room;
        *rates = lb_grown(*rates, trial->count, sizeof **rates);
        (*rates)[trial->count] = room;
        lb_trial_add(trial, (lb_series){.course = course});
    }
}

/* Returns the series' rates. Slow and random ways blur the result, and are a last resort. */
static double *fill(const lb_topology *topology, lb_trial *trial)
{
    double *rates = NULL;
    double *left = lb_calloc(2 * topology->link_count, sizeof *left);
    for (uint32_t way = 0; way < 2 * topology->link_count; way++)
        left[way] = rate_of(topology, way);
    left[trial->way] *= OFFERED;
    add_series(topology, true, left, trial, &rates);
    if (left[trial->way] > (OFFERED - 1) * rate_of(topology, trial->way))
        add_series(topology, false, left, trial, &rates);
    free(left);
    return rates;
}

void lb_check_rates(lb_probes *probes, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    lb_trials trials = {0};
    lb_suite_group(suite, "rates");
    for (uint32_t way = 0; way < 2 * topology->link_count; way++) {
        const lb_link *link = &topology->links[way / 2];
        uint32_t towards = lb_directed_link_source(topology, way ^ 1)->node;
        lb_trial trial = {.way = way};
        snprintf(trial.name, sizeof trial.name, "%s, towards %s", link->name,
                 topology->nodes[towards].name);
        if (link->wire.rate == LB_RATE_UNLIMITED || link->kind > LB_LINK_DIRECT)
            continue;
        if (way / 2 < topology->tree_link_count) {
            double *rates = fill(topology, &trial);
            plan(topology, trial, rates, &trials, suite);
            free(rates);
        } else { /* Beside a tree, a direct link is its own shortest path. */
            lb_course course =
                lb_course_direct(topology, lb_directed_link_source(topology, way)->node, towards);
            lb_plan_rate_trial(topology, trial.name, &course, &trials, suite);
        }
    }
    lb_trials_make(probes, &trials, suite);
}
