#include "controller/planner/job_plans.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/job_layout.h"

static lb_planned_job *add_job(lb_job_plans *job_plans, const uint32_t *hosts, uint32_t ranks)
{
    lb_planned_job *job = lb_calloc(1, sizeof *job + ranks * sizeof *hosts);
    job->ranks = ranks;
    memcpy(job->hosts, hosts, ranks * sizeof *hosts);
    job->next = job_plans->jobs;
    job_plans->jobs = job;
    return job;
}

lb_job_plans lb_job_plans_of(const lb_topology *topology, uint32_t budget, const lb_plan *plan)
{
    lb_job_plans job_plans = {.topology = topology, .budget = budget, .plan = plan};
    if (plan->traffic.count > 0)
        add_job(&job_plans, plan->hosts, plan->ranks);
    return job_plans;
}

void lb_job_plans_clear(lb_job_plans *job_plans)
{
    while (job_plans->jobs) {
        lb_planned_job *job = job_plans->jobs;
        job_plans->jobs = job->next;
        free(job);
    }
}

/* Returns whether there were any. */
static bool drop_ended_jobs(lb_job_plans *job_plans)
{
    bool dropped = false;
    for (lb_planned_job **place = &job_plans->jobs; *place;) {
        lb_planned_job *job = *place;
        if (job->joined > 0) {
            place = &job->next;
            continue;
        }
        *place = job->next;
        free(job);
        dropped = true;
    }
    return dropped;
}

static void add_demand(const lb_job_plans *job_plans, const lb_planned_job *job, const bool *relays,
                       lb_demand *all)
{
    const lb_traffic *whole = &job_plans->plan->traffic;
    lb_traffic own = {.rows = lb_calloc(whole->count, sizeof *own.rows), .ranks = job->ranks};
    for (const lb_traffic_row *row = whole->rows; row < whole->rows + whole->count; row++)
        if (row->src < job->ranks && row->dst < job->ranks)
            own.rows[own.count++] = *row;
    lb_demand demand = lb_demand_of(job_plans->topology,
                                    lb_method_rule(job_plans->topology, job_plans->plan->method),
                                    &own, job->hosts, relays);
    for (size_t i = 0; i < demand.count; i++)
        lb_demand_add(all, demand.transfers[i]);
    lb_demand_clear(&demand);
    lb_traffic_clear(&own);
}

static lb_splits plan_for_jobs(const lb_job_plans *job_plans)
{
    lb_layout *layouts = NULL; /* The demand points into them. */
    size_t count = 0;
    lb_demand demand = {0};
    for (const lb_planned_job *job = job_plans->jobs; job; job = job->next, count++) {
        layouts = lb_grown(layouts, count, sizeof *layouts);
        layouts[count] = lb_layout_of(job_plans->topology, job->hosts, job->ranks);
        add_demand(job_plans, job, layouts[count].has, &demand);
    }
    lb_demand_merge(&demand);
    lb_splits splits =
        lb_plan_splits(job_plans->topology, &demand,
                       (lb_plan_request){job_plans->plan->method, job_plans->budget, false});
    lb_demand_clear(&demand);
    while (count > 0)
        lb_layout_clear(&layouts[--count]);
    free(layouts);
    return splits;
}

lb_planned_job *lb_job_plans_join(lb_job_plans *job_plans, const uint32_t *hosts, uint32_t ranks,
                                  lb_splits *splits, bool *changed)
{
    *changed = false;
    if (job_plans->plan->traffic.count == 0)
        return NULL;
    ranks = MIN(ranks, job_plans->plan->ranks);
    lb_planned_job *job = job_plans->jobs;
    while (job && (job->ranks != ranks || memcmp(job->hosts, hosts, ranks * sizeof *hosts) != 0))
        job = job->next;
    *changed = !job;
    job = job ? job : add_job(job_plans, hosts, ranks);
    if (job->joined++ == 0)
        *changed |= drop_ended_jobs(job_plans);
    if (*changed) {
        lb_splits_clear(splits);
        *splits = plan_for_jobs(job_plans);
    }
    return job;
}

void lb_job_plans_leave(lb_planned_job *job)
{
    if (!job)
        return;
    assert(job->joined > 0);
    job->joined--;
}
