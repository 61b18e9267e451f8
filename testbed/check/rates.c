#include "testbed/check/rates.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "topologies/model/routing.h"

/* The load that a link is offered, as a multiple of its rate. Too fast a link then shows. */
#define OFFERED 1.5
/* A route counts as clean only if it can bring at least this share of the link's rate. */
#define MIN_CLEAN_SHARE (1.0 / 16)
#define TOLERANCE 0.001
#define MAX_TIMING_ERROR 0.009 /* relative, and added to the tolerance */
#define ROUNDING 2e-9          /* seconds */
#define FRAMES_A_TRAIN 16
#define FRAMES_UNDER_LOSS 200
#define MIN_SURVIVAL 0.7 /* so that most frames still follow their predecessor */
#define FRAMES_A_QUEUE 8 /* frames are made small enough that every queue holds so many */
#define MAX_FRAMES 20000
#define MAX_SECONDS 20.0

static double rate_of(const lb_topology *topology, uint32_t directed_link)
{
    uint64_t rate = lb_directed_link_parameters(topology, directed_link)->rate;
    return rate == LB_RATE_UNLIMITED ? INFINITY : (double)rate;
}

/* Gives the number of hops if the directed link is not among them. */
static size_t place_of(uint32_t directed_link, const lb_packet_route *hops)
{
    size_t place = 0;
    while (place < hops->count && hops->directed_links[place] != directed_link)
        place++;
    return place;
}

static lb_route_cost cost_before(const lb_topology *topology, const lb_measurement *measurement,
                                 size_t train)
{
    const lb_packet_route *hops = &measurement->trains[train].route.hops;
    return lb_route_part_cost(topology, hops, 0, place_of(measurement->directed_link, hops));
}

static lb_route_cost cost_after(const lb_topology *topology, const lb_measurement *measurement,
                                size_t train)
{
    const lb_packet_route *hops = &measurement->trains[train].route.hops;
    return lb_route_part_cost(topology, hops, place_of(measurement->directed_link, hops) + 1,
                              hops->count);
}

static lb_route_cost worst_cost(const lb_topology *topology, const lb_measurement *measurement)
{
    lb_route_cost worst = lb_route_cost_of(topology, &measurement->trains->route.hops);
    for (size_t i = 1; i < measurement->count; i++) {
        lb_route_cost cost = lb_route_cost_of(topology, &measurement->trains[i].route.hops);
        worst =
            (lb_route_cost){MIN(worst.rate, cost.rate),         MAX(worst.bit_time, cost.bit_time),
                            MAX(worst.delay, cost.delay),       MAX(worst.jitter, cost.jitter),
                            MIN(worst.survival, cost.survival), MIN(worst.queue, cost.queue)};
    }
    return worst;
}

/* How many seconds the gap between two arrivals may differ from the gap with which the two frames
 * left the link. Jitter adds to it, and so does queueing at a slower link further on. */
static double timing_error(const lb_topology *topology, const lb_measurement *measurement)
{
    double slowest = INFINITY;
    for (size_t i = 0; i < measurement->count; i++)
        slowest = MIN(slowest, cost_after(topology, measurement, i).rate);
    double queueing = slowest < rate_of(topology, measurement->directed_link)
                          ? 8 * measurement->frame / slowest
                          : 0;
    return ROUNDING + 4 * worst_cost(topology, measurement).jitter + queueing;
}

static int compare_times(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

/* When the frames that arrived had left the link, in order. */
static size_t collect_departures(const lb_topology *topology, const lb_measurement *measurement,
                                 double **times)
{
    size_t count = 0;
    for (size_t i = 0; i < measurement->count; i++) {
        double onward = lb_route_latency(cost_after(topology, measurement, i), measurement->frame);
        for (size_t k = 0; k < measurement->trains[i].arrival_count; k++) {
            *times = lb_grown(*times, count, sizeof **times);
            (*times)[count++] = measurement->trains[i].arrivals[k].arrived - onward;
        }
    }
    if (count)
        qsort(*times, count, sizeof **times, compare_times);
    return count;
}

/* The median time from a frame to the one `span` later. It overwrites the times. */
static double median_span(double *times, size_t count, size_t span)
{
    for (size_t i = 0; i + span < count; i++)
        times[i] = times[i + span] - times[i];
    qsort(times, count - span, sizeof *times, compare_times);
    return times[(count - span) / 2];
}

/* A long span averages timing errors out. But a lost frame has taken its time on the link without
 * being counted, so under loss only the gaps between neighbouring frames tell the rate. */
static void evaluate(const lb_topology *topology, const lb_measurement *measurement,
                     lb_suite *suite)
{
    double rate = rate_of(topology, measurement->directed_link);
    double *times = NULL;
    size_t count = collect_departures(topology, measurement, &times);
    if (count < 2) {
        lb_suite_add(suite, LB_FAILED, measurement->name, lb_rounded_rate(rate).text,
                     "%s frame arrived", count ? "only one" : "no");
    } else {
        size_t span = worst_cost(topology, measurement).survival < 1 ? 1 : count / 2;
        double bits = 8.0 * measurement->frame * (double)span;
        double tolerance =
            TOLERANCE + MIN(timing_error(topology, measurement) * rate / bits, MAX_TIMING_ERROR);
        lb_value_range range = {(1 - tolerance) * rate, (1 + tolerance) * rate};
        lb_suite_compare(suite, measurement->name, range, bits / median_span(times, count, span),
                         lb_rounded_rate);
    }
    free(times);
}

/* A train that is nearer to the link starts later, so that all reach it together. Their phases are
 * spread evenly, so that their frames interleave. */
static void schedule(const lb_topology *topology, lb_measurement *measurement, const double *rates,
                     double seconds)
{
    double lead = 0;
    for (size_t i = 0; i < measurement->count; i++)
        lead =
            MAX(lead, lb_route_latency(cost_before(topology, measurement, i), measurement->frame));
    for (size_t i = 0; i < measurement->count; i++) {
        lb_packet_train *one = &measurement->trains[i];
        one->period = 8 * measurement->frame / rates[i];
        double phase = one->period * (double)i / (double)measurement->count;
        one->first = lead -
                     lb_route_latency(cost_before(topology, measurement, i), measurement->frame) +
                     phase;
        one->count = (uint32_t)MAX(ceil((seconds - phase) / one->period), 0);
    }
    measurement->seconds = lead + OFFERED * seconds +
                           lb_route_latency(worst_cost(topology, measurement), measurement->frame);
}

/* Chooses the size and number of frames. `rates` has what each train offers. Returns why the rate
 * cannot be measured, or NULL. */
static const char *size_measurement(const lb_topology *topology, lb_measurement *measurement,
                                    const double *rates)
{
    double rate = rate_of(topology, measurement->directed_link);
    lb_route_cost worst = worst_cost(topology, measurement);
    measurement->frame = MIN(lb_measurement_frame(topology, worst.rate),
                             (uint32_t)MAX(worst.queue / FRAMES_A_QUEUE, LB_MIN_FRAME));
    double frame_time = 8 * measurement->frame / rate;
    double span = timing_error(topology, measurement) / MAX_TIMING_ERROR / frame_time;
    if (worst.survival < 1 && (span > 1 || worst.survival < MIN_SURVIVAL))
        return "the losses on its route hide its rate";
    double frames = MAX(2 * span + 2, FRAMES_A_TRAIN * (double)measurement->count);
    frames = worst.survival < 1 ? MAX(frames, FRAMES_UNDER_LOSS) : frames;
    if (frames > MAX_FRAMES)
        return "jitter or a much slower link on its route hides its rate";
    if (frames * frame_time > MAX_SECONDS)
        return "it is so slow that a measurement would take over 20 s";
    schedule(topology, measurement, rates, frames * frame_time);
    return NULL;
}

static void plan(const lb_topology *topology, lb_measurement measurement, const double *rates,
                 lb_measurements *measurements, lb_suite *suite)
{
    double offered = 0;
    for (size_t i = 0; i < measurement.count; i++)
        offered += rates[i];
    const char *obstacle = offered < rate_of(topology, measurement.directed_link)
                               ? "the routes cannot bring enough to fill it"
                               : size_measurement(topology, &measurement, rates);
    measurement.evaluate = evaluate;
    if (obstacle) {
        lb_suite_add(suite, LB_SKIPPED, measurement.name, "", "%s", obstacle);
        free(measurement.trains);
    } else {
        lb_measurements_add(measurements, measurement);
    }
}

void lb_plan_rate_measurement(const lb_topology *topology, const char *name,
                              const lb_probe_route *route, lb_measurements *measurements,
                              lb_suite *suite)
{
    lb_measurement measurement = {.directed_link = route->hops.directed_links[0]};
    for (size_t i = 1; i < route->hops.count; i++)
        if (rate_of(topology, route->hops.directed_links[i]) <
            rate_of(topology, measurement.directed_link))
            measurement.directed_link = route->hops.directed_links[i];
    snprintf(measurement.name, sizeof measurement.name, "%s", name);
    lb_measurement_add_train(&measurement, (lb_packet_train){.route = *route});
    plan(topology, measurement, &(double){OFFERED * rate_of(topology, measurement.directed_link)},
         measurements, suite);
}

/* The rate that a route can still carry, if it crosses the directed link; or else 0. */
static double room_on(const lb_packet_route *hops, uint32_t directed_link, const double *left)
{
    double room = place_of(directed_link, hops) < hops->count ? INFINITY : 0;
    for (size_t i = 0; i < hops->count; i++)
        room = MIN(room, left[hops->directed_links[i]]);
    return room;
}

/* Adds trains over the link, each as fast as its route allows. `left` has the rate that each
 * directed link can still take. */
static void add_trains(const lb_topology *topology, bool only_clean, double *left,
                       lb_measurement *measurement, double **rates)
{
    double min_rate =
        only_clean ? MIN_CLEAN_SHARE * rate_of(topology, measurement->directed_link) : 1;
    uint32_t pairs = topology->host_count * (topology->host_count - 1);
    for (uint32_t pair = 0; pair < pairs && left[measurement->directed_link] >= min_rate; pair++) {
        lb_probe_route route = lb_probe_route_nearest(topology, pair);
        double room = room_on(&route.hops, measurement->directed_link, left);
        if (room < min_rate ||
            (only_clean && lb_route_is_random(lb_route_cost_of(topology, &route.hops))))
            continue;
        for (size_t i = 0; i < route.hops.count; i++)
            left[route.hops.directed_links[i]] -= room;
        *rates = lb_grown(*rates, measurement->count, sizeof **rates);
        (*rates)[measurement->count] = room;
        lb_measurement_add_train(measurement, (lb_packet_train){.route = route});
    }
}

/* Chooses the trains, and returns their rates. A clean route is fast and has no loss or jitter.
 * Others make the result less exact, so they are used only if clean ones cannot fill the link. */
static double *fill(const lb_topology *topology, lb_measurement *measurement)
{
    double *rates = NULL;
    double *left = lb_calloc(2 * topology->link_count, sizeof *left);
    for (uint32_t directed_link = 0; directed_link < 2 * topology->link_count; directed_link++)
        left[directed_link] = rate_of(topology, directed_link);
    left[measurement->directed_link] *= OFFERED;
    add_trains(topology, true, left, measurement, &rates);
    if (left[measurement->directed_link] >
        (OFFERED - 1) * rate_of(topology, measurement->directed_link))
        add_trains(topology, false, left, measurement, &rates);
    free(left);
    return rates;
}

void lb_check_rates(lb_probes *probes, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    lb_measurements measurements = {0};
    lb_suite_group(suite, "rates");
    for (uint32_t directed_link = 0; directed_link < 2 * topology->link_count; directed_link++) {
        const lb_link *link = &topology->links[directed_link / 2];
        uint32_t towards = lb_directed_link_source(topology, directed_link ^ 1)->node;
        lb_measurement measurement = {.directed_link = directed_link};
        snprintf(measurement.name, sizeof measurement.name, "%s, towards %s", link->name,
                 topology->nodes[towards].name);
        if (isinf(rate_of(topology, directed_link)) ||
            !lb_link_kind_properties(link->kind)->is_packet)
            continue;
        if (lb_routing_avoids(topology, directed_link / 2)) {
            lb_suite_add(suite, LB_SKIPPED, measurement.name, "",
                         "it is down, and routes avoid it");
        } else if (directed_link / 2 < topology->packet_link_count) {
            double *rates = fill(topology, &measurement);
            plan(topology, measurement, rates, &measurements, suite);
            free(rates);
        } else { /* Beside a tree, a direct link is a shortest path, but so is a parallel one. */
            lb_probe_route route = lb_probe_route_direct(
                topology, lb_directed_link_source(topology, directed_link)->node, towards);
            if (route.hops.directed_links[0] == directed_link)
                lb_plan_rate_measurement(topology, measurement.name, &route, &measurements, suite);
            else
                lb_suite_add(suite, LB_SKIPPED, measurement.name, "",
                             "the route to %s takes a parallel link",
                             topology->nodes[towards].name);
        }
    }
    lb_measurements_run(probes, &measurements, suite);
}
