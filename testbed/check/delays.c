/* Delays: a frame that meets no other takes what the file says of its links. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/check/groups.h"

#define ROUNDING 1e-9 /* seconds, on each link */
#define BAD_LUCK 1e-9 /* the chance that a lossy way loses all frames */
#define MAX_FRAMES 1000

static void judge(const lb_topology *topology, const lb_trial *trial, lb_suite *suite)
{
    const lb_series *series = trial->series;
    lb_way_cost cost = lb_way_cost_of(topology, &series->course.way);
    double due = lb_way_latency(cost, trial->frame);
    double leeway = cost.jitter + ROUNDING * (double)series->course.way.count;
    if (!series->passage_count) {
        lb_suite_note(suite, LB_FAILED, trial->name, lb_figure_of_time(due).text,
                      "no frame arrived");
        return;
    }
    json_t *range = json_pack("[ff]", MAX(due - leeway, 0), due + leeway);
    lb_suite_compare(suite, trial->name, range, series->passages->arrived - series->passages->sent,
                     lb_figure_of_time);
    json_decref(range);
}

void lb_plan_delay_trial(const lb_topology *topology, const char *name, const lb_course *course,
                         lb_trials *trials, lb_suite *suite)
{
    lb_way_cost cost = lb_way_cost_of(topology, &course->way);
    double count = cost.survival < 1 ? ceil(log(BAD_LUCK) / log1p(-cost.survival)) : 1;
    if (count > MAX_FRAMES) {
        lb_suite_note(suite, LB_SKIPPED, name, "", "its links lose nearly all frames");
        return;
    }
    lb_trial trial = {.frame = lb_trial_frame(topology, cost.rate), .judge = judge};
    snprintf(trial.name, sizeof trial.name, "%s", name);
    double period = 8 * cost.bit_time * trial.frame + 2 * cost.jitter + ROUNDING;
    trial.seconds = count * period + cost.delay;
    lb_trial_add(&trial, (lb_series){*course, (uint32_t)count, .period = period});
    lb_trials_add(trials, trial);
}

static bool covers_more(const lb_packet_route *way, bool *covered)
{
    bool more = false;
    for (size_t i = 0; i < way->count; i++) {
        more |= !covered[way->ways[i]];
        covered[way->ways[i]] = true;
    }
    return more;
}

/* Between as few pairs as cover each direction of each link that a route uses. */
void lb_check_delays(lb_probes *probes, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    bool *covered = lb_calloc(2 * topology->link_count, sizeof *covered);
    bool has_direct = topology->is_tree && topology->routing.link_count > 0;
    lb_trials trials = {0};
    lb_suite_group(suite, "delays");
    for (uint32_t pair = 0; pair < topology->host_count * (topology->host_count - 1); pair++) {
        lb_course course = lb_course_nearest(topology, pair);
        lb_path name = lb_path_of("h%u to h%u", course.from, course.to);
        if (covers_more(&course.way, covered))
            lb_plan_delay_trial(topology, name.text, &course, &trials, suite);
        if (!has_direct)
            continue;
        course = lb_course_direct(topology, course.from, course.to);
        if (covers_more(&course.way, covered))
            lb_plan_delay_trial(topology, lb_path_of("%s, direct", name.text).text, &course,
                                &trials, suite);
    }
    lb_trials_make(probes, &trials, suite);
    free(covered);
}
