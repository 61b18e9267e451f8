#include "controller/optical/live_planning.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/memory.h"

#define MIN_PERIOD (5 * LB_MILLISECOND)
#define MAX_PERIOD LB_SECOND
#define MAX_REPORTS (1 << 20) /* that are kept before they are merged */

lb_time lb_live_planning_period(lb_time setup)
{
    return MIN(MAX(setup, MIN_PERIOD), MAX_PERIOD);
}

lb_live_planning lb_live_planning_of(const lb_circuit_table *circuits, lb_plan_method method,
                                     lb_splits splits, lb_time setup)
{
    lb_live_planning replanner = {
        .circuits = circuits, .method = method, .splits = splits, .setup = setup};
    if (!lb_method_is_live(method) || (circuits->budget == 0 && method != LB_PLAN_PYTHON_LIVE))
        return replanner;
    replanner.period = lb_live_planning_period(setup);
    for (size_t i = 0; i < circuits->count; i++)
        if (circuits->circuits[i].origin == LB_ORIGIN_PLANNED)
            lb_splits_add_circuit(&replanner.splits, lb_circuit_hosts(&circuits->circuits[i]));
    return replanner;
}

void lb_live_planning_clear(lb_live_planning *replanner)
{
    lb_splits_clear(&replanner->splits);
    lb_demand_clear(&replanner->recent);
    if (replanner->state)
        lb_planner_of(replanner->method)->clear(replanner->state);
    free(replanner->state);
    replanner->state = NULL;
}

lb_live_job *lb_live_planning_join(lb_live_planning *replanner, const bool *hosts)
{
    size_t size = replanner->circuits->topology->host_count * sizeof *hosts;
    lb_live_job *job = replanner->jobs;
    while (job && memcmp(job->has, hosts, size) != 0)
        job = job->next;
    if (!job) {
        job = lb_calloc(1, sizeof *job + size);
        memcpy(job->has, hosts, size);
        job->next = replanner->jobs;
        replanner->jobs = job;
    }
    job->ranks++;
    return job;
}

bool lb_live_planning_leave(lb_live_planning *replanner, lb_live_job *job)
{
    const lb_planner *planner = lb_planner_of(replanner->method);
    assert(job->ranks > 0);
    if (--job->ranks > 0)
        return false;
    lb_demand_remove_job(&replanner->recent, job->has);
    if (replanner->state && planner->forget_job)
        planner->forget_job(replanner->state, job->has);
    lb_live_job **place = &replanner->jobs;
    while (*place != job)
        place = &(*place)->next;
    *place = job->next;
    free(job);
    if (replanner->jobs || !replanner->period)
        return false;
    if (replanner->delegate.end_jobs)
        replanner->delegate.end_jobs(replanner->delegate.context);
    lb_live_planning_clear(replanner);
    return true;
}

void lb_live_planning_report(lb_live_planning *replanner, const lb_live_job *job,
                             lb_transfer transfer)
{
    transfer.relays = job->has;
    if (replanner->period && transfer.from != transfer.to)
        lb_demand_add(&replanner->recent, transfer);
    if (replanner->recent.count >= MAX_REPORTS)
        lb_demand_merge(&replanner->recent);
}

/* What the user's circuits and failed ports leave over. The caller frees the ports and clears the
 * user's circuits. */
static lb_plan_resources resources_of(const lb_live_planning *replanner, uint32_t **ports,
                                      lb_splits *fixed)
{
    const lb_circuit_table *table = replanner->circuits;
    const lb_topology *topology = table->topology;
    lb_plan_resources resources = {topology, lb_circuits_plannable_budget(table), NULL,
                                   &replanner->splits, fixed};
    if (table->is_scheduled && replanner->method == LB_PLAN_PYTHON_LIVE)
        resources.budget = table->budget; /* It may end the schedule. */
    for (size_t i = 0; i < table->count; i++)
        if (lb_circuit_is_fixed(&table->circuits[i]))
            lb_splits_add_circuit(fixed, lb_circuit_hosts(&table->circuits[i]));
    resources.ports = *ports = lb_calloc(topology->node_count, sizeof **ports);
    for (uint32_t node = 0; node < topology->node_count; node++)
        (*ports)[node] = lb_circuits_plannable_ports(table, node);
    return resources;
}

/* Drops the circuits that no longer fit. If there are any, it drops all shares too, since some
 * may name those circuits; the planner makes new ones. */
static bool keep_within(const lb_plan_resources *resources, lb_splits *splits)
{
    uint32_t *used = lb_calloc(resources->topology->node_count, sizeof *used);
    size_t kept = 0;
    for (size_t i = 0; i < splits->circuit_count && kept < resources->budget; i++) {
        lb_host_pair pair = splits->circuits[i];
        if (used[pair.a] == resources->ports[pair.a] || used[pair.b] == resources->ports[pair.b] ||
            !lb_has_wavelength(
                resources, &(lb_splits){.circuits = splits->circuits, .circuit_count = kept}, pair))
            continue;
        used[pair.a]++;
        used[pair.b]++;
        splits->circuits[kept++] = pair;
    }
    free(used);
    bool dropped = kept < splits->circuit_count;
    splits->circuit_count = kept;
    splits->share_count = dropped ? 0 : splits->share_count;
    return dropped;
}

bool lb_live_planning_step(lb_live_planning *replanner)
{
    if (!replanner->jobs && replanner->period) {
        lb_live_planning_clear(replanner);
        return true;
    }
    if (replanner->recent.count == 0)
        return false;
    uint32_t *ports = NULL;
    lb_splits fixed = {0};
    lb_plan_resources resources = resources_of(replanner, &ports, &fixed);
    lb_demand_merge(&replanner->recent);
    bool changed = keep_within(&resources, &replanner->splits);
    const lb_planner *planner = lb_planner_of(replanner->method);
    if (!replanner->state)
        replanner->state = lb_calloc(1, planner->state_size);
    lb_live_input input = {.resources = &resources,
                           .recent = &replanner->recent,
                           .setup = (double)replanner->setup / LB_SECOND,
                           .period = (double)replanner->period / LB_SECOND,
                           .delegate = replanner->delegate};
    changed |= planner->step(replanner->state, &input, &replanner->splits);
    assert(replanner->splits.circuit_count <= resources.budget);
    if (changed)
        lb_info("%s now wants %zu circuits and %zu shares, for %zu transfers", planner->name,
                replanner->splits.circuit_count, replanner->splits.share_count,
                replanner->recent.count);
    lb_demand_clear(&replanner->recent);
    lb_splits_clear(&fixed);
    free(ports);
    replanner->changes += changed;
    return changed;
}
