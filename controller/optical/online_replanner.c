#include "controller/optical/online_replanner.h"

#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

#define SHORTEST_PERIOD (5 * LB_MILLISECOND)
#define LONGEST_PERIOD LB_SECOND
#define MAX_REPORTS (1 << 20) /* that wait without being added up */

lb_online_replanner lb_online_replanner_of(const lb_circuit_table *circuits, lb_plan_method method,
                                           lb_splits steering, lb_time setup)
{
    lb_online_replanner pilot = {
        .circuits = circuits, .method = method, .steering = steering, .setup = setup};
    if (!lb_method_is_live(method) || circuits->budget == 0)
        return pilot;
    pilot.period = MIN(MAX(setup, SHORTEST_PERIOD), LONGEST_PERIOD);
    for (size_t i = 0; i < circuits->count; i++)
        if (circuits->circuits[i].origin == LB_ORIGIN_PLANNED)
            lb_splits_add_circuit(&pilot.steering, lb_circuit_hosts(&circuits->circuits[i]));
    return pilot;
}

void lb_online_replanner_clear(lb_online_replanner *pilot)
{
    lb_splits_clear(&pilot->steering);
    lb_demand_clear(&pilot->recent);
    lb_demand_clear(&pilot->online.usual);
    pilot->online.regret = 0;
    lb_on_demand_clear(&pilot->on_demand);
}

lb_live_job *lb_online_replanner_join(lb_online_replanner *pilot, const bool *hosts)
{
    size_t size = pilot->circuits->topology->host_count * sizeof *hosts;
    lb_live_job *job = pilot->jobs;
    while (job && memcmp(job->has, hosts, size) != 0)
        job = job->next;
    if (!job) {
        job = lb_calloc(1, sizeof *job + size);
        memcpy(job->has, hosts, size);
        job->next = pilot->jobs;
        pilot->jobs = job;
    }
    job->ranks++;
    return job;
}

static void forget(lb_demand *demand, const lb_live_job *job)
{
    size_t kept = 0;
    for (size_t i = 0; i < demand->count; i++)
        if (demand->transfers[i].relays != job->has)
            demand->transfers[kept++] = demand->transfers[i];
    demand->count = kept;
}

bool lb_online_replanner_leave(lb_online_replanner *pilot, lb_live_job *job)
{
    if (--job->ranks > 0)
        return false;
    forget(&pilot->recent, job);
    forget(&pilot->online.usual, job);
    lb_live_job **place = &pilot->jobs;
    while (*place != job)
        place = &(*place)->next;
    *place = job->next;
    free(job);
    if (pilot->jobs || !pilot->period)
        return false;
    lb_online_replanner_clear(pilot);
    return true;
}

void lb_online_replanner_report(lb_online_replanner *pilot, const lb_live_job *job,
                                lb_transfer transfer)
{
    transfer.relays = job->has;
    if (pilot->period && transfer.from != transfer.to)
        lb_demand_add(&pilot->recent, transfer);
    if (pilot->recent.count >= MAX_REPORTS)
        lb_demand_tidy(&pilot->recent);
}

/* What the user's circuits and failed ports leave over. The caller frees the ports. */
static lb_means_of_plan means_of(const lb_online_replanner *pilot, uint32_t **ports)
{
    const lb_circuit_table *table = pilot->circuits;
    const lb_topology *topology = table->topology;
    lb_means_of_plan means = {topology, table->budget, NULL, &pilot->steering};
    means.ports = *ports = lb_calloc(topology->host_count, sizeof **ports);
    for (uint32_t host = 0; host < topology->host_count; host++)
        (*ports)[host] = lb_circuits_plannable_ports(table, host);
    for (size_t i = 0; i < table->count; i++)
        means.budget -= table->circuits[i].origin != LB_ORIGIN_PLANNED;
    return means;
}

/* Drops the circuits that no longer fit, and then all shares, which are soon planned again. */
static bool keep_within(const lb_means_of_plan *means, lb_splits *steering)
{
    uint32_t *used = lb_calloc(means->topology->host_count, sizeof *used);
    size_t kept = 0;
    for (size_t i = 0; i < steering->circuit_count && kept < means->budget; i++) {
        lb_host_pair pair = steering->circuits[i];
        if (used[pair.a] == means->ports[pair.a] || used[pair.b] == means->ports[pair.b])
            continue;
        used[pair.a]++;
        used[pair.b]++;
        steering->circuits[kept++] = pair;
    }
    free(used);
    bool dropped = kept < steering->circuit_count;
    steering->circuit_count = kept;
    steering->share_count = dropped ? 0 : steering->share_count;
    return dropped;
}

bool lb_online_replanner_step(lb_online_replanner *pilot)
{
    if (!pilot->jobs && pilot->period) {
        lb_online_replanner_clear(pilot);
        return true;
    }
    if (pilot->recent.count == 0)
        return false;
    uint32_t *ports = NULL;
    lb_means_of_plan means = means_of(pilot, &ports);
    lb_demand_tidy(&pilot->recent);
    bool changed = keep_within(&means, &pilot->steering);
    if (pilot->method == LB_PLAN_ONLINE)
        changed |=
            lb_online_step(&pilot->online, &means, &pilot->recent, (double)pilot->setup / LB_SECOND,
                           (double)pilot->period / LB_SECOND, &pilot->steering);
    else
        changed |= lb_on_demand_step(&pilot->on_demand, &means, &pilot->recent, &pilot->steering);
    lb_demand_clear(&pilot->recent);
    free(ports);
    pilot->changes += changed;
    return changed;
}
