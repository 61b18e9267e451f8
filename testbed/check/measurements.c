#include "testbed/check/measurements.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

#define LONGEST_FRAME 0.001 /* seconds */
#define GRACE 0.2           /* seconds, so that a failure can say how late they were */

/* The series of the trials that are made together. A datagram's tag is the place here. */
typedef struct {
    lb_series **series;
    size_t count;
    json_t *requests; /* by host */
    double seconds;
} heat;

void lb_trial_add(lb_trial *trial, lb_series series)
{
    trial->series = lb_grown(trial->series, trial->count, sizeof series);
    trial->series[trial->count++] = series;
}

void lb_trials_add(lb_trials *trials, lb_trial trial)
{
    trials->items = lb_grown(trials->items, trials->count, sizeof trial);
    trials->items[trials->count++] = trial;
}

uint32_t lb_trial_frame(const lb_topology *topology, double rate)
{
    return (uint32_t)MAX(MIN(rate / 8 * LONGEST_FRAME, topology->mtu + LB_ETHERNET_HEADER),
                         LB_MIN_FRAME);
}

/* Marks the trial's ways, unless one is marked already. */
static bool take_ways(const lb_trial *trial, bool *taken)
{
    for (int marking = false; marking <= true; marking++) {
        for (const lb_series *one = trial->series; one < trial->series + trial->count; one++) {
            for (size_t i = 0; i < one->course.way.count; i++) {
                if (taken[one->course.way.ways[i]] && !marking)
                    return false;
                taken[one->course.way.ways[i]] = marking;
            }
        }
    }
    return true;
}

static void enter(const lb_probes *probes, heat *self, const lb_trial *trial)
{
    self->seconds = MAX(self->seconds, trial->seconds);
    for (lb_series *one = trial->series; one < trial->series + trial->count; one++) {
        const lb_course *course = &one->course;
        json_t *receiver = json_array_get(self->requests, course->to);
        json_object_set_new(receiver, "awaited",
                            json_integer(lb_json_integer(receiver, "awaited") + one->count));
        json_array_append_new(
            json_object_get(json_array_get(self->requests, course->from), "series"),
            json_pack("{sI sI sI sO sI sI sf sf}", "tag", (json_int_t)self->count, "from",
                      (json_int_t)course->from_address, "to", (json_int_t)course->to_address,
                      "port", json_object_get(probes->all[course->to].hello, "datagram_port"),
                      "bytes", (json_int_t)(trial->frame - LB_DATAGRAM_HEADERS), "count",
                      (json_int_t)one->count, "first", one->first * LB_SECOND, "period",
                      one->period * LB_SECOND));
        self->series = lb_grown(self->series, self->count, sizeof(lb_series *));
        self->series[self->count++] = one;
    }
}

static void take_arrivals(const heat *self, const json_t *arrivals)
{
    size_t index = 0;
    const json_t *arrival = NULL;
    json_array_foreach (arrivals, index, arrival) {
        size_t tag = (size_t)json_integer_value(json_array_get(arrival, 0));
        if (tag >= self->count)
            continue;
        lb_series *one = self->series[tag];
        one->passages = lb_grown(one->passages, one->passage_count, sizeof(lb_passage));
        one->passages[one->passage_count++] =
            (lb_passage){json_number_value(json_array_get(arrival, 1)) / LB_SECOND,
                         json_number_value(json_array_get(arrival, 2)) / LB_SECOND};
    }
}

static bool run(lb_probes *probes, const heat *self, lb_error *error)
{
    size_t index = 0;
    json_t *each = NULL;
    json_array_foreach (self->requests, index, each)
        json_object_set_new(each, "until",
                            json_integer((json_int_t)((2 * self->seconds + GRACE) * LB_SECOND)));
    json_t *replies = lb_probes_call_together(probes, self->requests, error);
    json_array_foreach (replies, index, each)
        take_arrivals(self, json_object_get(each, "arrivals"));
    json_decref(replies);
    return replies;
}

static void clear(lb_trial *trial)
{
    for (size_t i = 0; i < trial->count; i++)
        free(trial->series[i].passages);
    free(trial->series);
    trial->series = NULL;
}

static void make_heat(lb_probes *probes, lb_trial *trials, size_t count, lb_suite *suite)
{
    bool *taken = lb_calloc(2 * probes->topology->link_count, sizeof *taken);
    bool *chosen = lb_calloc(count, sizeof *chosen);
    heat self = {.requests = json_array()};
    probes->rounds++;
    for (uint32_t host = 0; host < probes->topology->host_count; host++)
        json_array_append_new(self.requests, json_pack("{ss sI s[]}", "op", "datagrams", "round",
                                                       (json_int_t)probes->rounds, "series"));
    for (size_t i = 0; i < count; i++)
        if ((chosen[i] = trials[i].series && take_ways(&trials[i], taken)))
            enter(probes, &self, &trials[i]);
    lb_error error;
    bool made = run(probes, &self, &error);
    for (size_t i = 0; i < count; i++) {
        if (!chosen[i])
            continue;
        if (made)
            trials[i].judge(probes->topology, &trials[i], suite);
        else
            lb_suite_note(suite, LB_FAILED, trials[i].name, "a measurement", "%s", error.text);
        clear(&trials[i]);
    }
    json_decref(self.requests);
    free(self.series);
    free(chosen);
    free(taken);
}

void lb_trials_make(lb_probes *probes, lb_trials *trials, lb_suite *suite)
{
    for (size_t i = 0; i < trials->count; i++)
        if (trials->items[i].series)
            make_heat(probes, trials->items + i, trials->count - i, suite);
    free(trials->items);
    *trials = (lb_trials){0};
}
