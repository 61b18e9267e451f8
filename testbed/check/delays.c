#include "testbed/check/delays.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/text.h"

#define ROUNDING 1e-9        /* seconds, on each link */
#define MAX_FALSE_ALARM 1e-9 /* the chance that a lossy route loses all frames */
#define MAX_FRAMES 1000

static void evaluate(const lb_topology *topology, const lb_measurement *measurement,
                     lb_suite *suite)
{
    const lb_packet_train *train = measurement->trains;
    lb_route_cost cost = lb_route_cost_of(topology, &train->route.hops);
    double due = lb_route_latency(cost, measurement->frame);
    double tolerance = cost.jitter + ROUNDING * (double)train->route.hops.count;
    if (!train->arrival_count) {
        lb_suite_add(suite, LB_FAILED, measurement->name, lb_rounded_time(due).text,
                     "no frame arrived");
        return;
    }
    lb_value_range range = {MAX(due - tolerance, 0), due + tolerance};
    lb_suite_compare(suite, measurement->name, range,
                     train->arrivals->arrived - train->arrivals->sent, lb_rounded_time);
}

void lb_plan_delay_measurement(const lb_topology *topology, const char *name,
                               const lb_probe_route *route, lb_measurements *measurements,
                               lb_suite *suite)
{
    lb_route_cost cost = lb_route_cost_of(topology, &route->hops);
    double count = cost.survival < 1 ? ceil(log(MAX_FALSE_ALARM) / log1p(-cost.survival)) : 1;
    if (count > MAX_FRAMES) {
        lb_suite_add(suite, LB_SKIPPED, name, "", "its links lose nearly all frames");
        return;
    }
    lb_measurement measurement = {.frame = lb_measurement_frame(topology, cost.rate),
                                  .evaluate = evaluate};
    snprintf(measurement.name, sizeof measurement.name, "%s", name);
    double period = 8 * cost.bit_time * measurement.frame + 2 * cost.jitter + ROUNDING;
    measurement.seconds = count * period + cost.delay;
    lb_measurement_add_train(&measurement,
                             (lb_packet_train){*route, (uint32_t)count, .period = period});
    lb_measurements_add(measurements, measurement);
}

/* Marks the route's directed links, and says whether any of them was unmarked. */
static bool covers_more(const lb_packet_route *hops, bool *covered)
{
    bool more = false;
    for (size_t i = 0; i < hops->count; i++) {
        more |= !covered[hops->directed_links[i]];
        covered[hops->directed_links[i]] = true;
    }
    return more;
}

void lb_check_delays(lb_probes *probes, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    bool *covered = lb_calloc(2 * topology->link_count, sizeof *covered);
    bool has_direct = lb_has_direct_network(topology);
    lb_measurements measurements = {0};
    lb_suite_group(suite, "delays");
    for (uint32_t pair = 0; pair < topology->host_count * (topology->host_count - 1); pair++) {
        lb_probe_route route = lb_probe_route_nearest(topology, pair);
        lb_text name = lb_sprintf("h%u to h%u", route.from, route.to);
        if (covers_more(&route.hops, covered))
            lb_plan_delay_measurement(topology, name.text, &route, &measurements, suite);
        if (!has_direct)
            continue;
        route = lb_probe_route_direct(topology, route.from, route.to);
        if (covers_more(&route.hops, covered))
            lb_plan_delay_measurement(topology, lb_sprintf("%s, direct", name.text).text, &route,
                                      &measurements, suite);
    }
    lb_measurements_run(probes, &measurements, suite);
    free(covered);
}
