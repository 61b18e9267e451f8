#include "controller/demand_reports.h"

#include <string.h>
#include <sys/param.h>

#include "common/ipc/loop.h"
#include "common/memory.h"

static void on_planning_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_controller *controller = context;
    bool changed = lb_live_planning_step(&controller->replanner);
    if (changed)
        lb_controller_follow_plan(controller);
    if (controller->replanner.delegate.finish_step)
        controller->replanner.delegate.finish_step(controller->replanner.delegate.context);
}

void lb_controller_report(lb_controller *controller, const lb_live_job *job, lb_host_pair hosts,
                          lb_demand_kind kind, double bytes)
{
    const lb_topology *topology = controller->topology;
    if (controller->demand && kind != LB_DEMAND_SMALL && hosts.a != hosts.b)
        controller->demand[hosts.a * topology->host_count + hosts.b] += (uint64_t)bytes;
    bool wants_all = controller->replanner.delegate.step;
    if (!controller->replanner.period || controller->holds ||
        (!wants_all && lb_forwarding_is_provided_for(controller->forwarding, job->has, hosts,
                                                     kind != LB_DEMAND_SMALL)))
        return;
    lb_circuit_rule rule = lb_method_rule(topology, controller->replanner.method);
    uint64_t size = kind == LB_DEMAND_SMALL ? rule.direct_threshold : rule.threshold;
    lb_live_planning_report(
        &controller->replanner, job,
        (lb_transfer){.from = hosts.a,
                      .to = hosts.b,
                      .phase = kind == LB_DEMAND_APART,
                      .eligibility = lb_eligibility_of(topology, rule, hosts, size),
                      .bytes = bytes,
                      .order = (uint64_t)MIN(hosts.a, hosts.b) << 32 | MAX(hosts.a, hosts.b)});
    if (!evtimer_pending(controller->planning, NULL))
        lb_timer_set(controller->planning, lb_now() + controller->replanner.period);
}

static void on_traffic(void *context, lb_host_pair hosts, uint64_t bytes)
{
    lb_controller *controller = context;
    bool all[LB_MAX_HOSTS];
    if (!controller->traffic_job)
        controller->traffic_job =
            lb_live_planning_join(&controller->replanner, memset(all, true, sizeof all));
    lb_controller_report(controller, controller->traffic_job, hosts, LB_DEMAND_LARGE,
                         (double)bytes);
}

/* The timekeeper's counts are complete, so the planner need not wait for other reports. */
static void on_traffic_counted(void *context)
{
    lb_controller *controller = context;
    if (evtimer_pending(controller->planning, NULL)) {
        evtimer_del(controller->planning);
        on_planning_due(-1, 0, controller);
    }
}

static void on_traffic_ended(void *context)
{
    lb_controller *controller = context;
    lb_live_job *job = controller->traffic_job;
    controller->traffic_job = NULL;
    lb_traffic_watch_forget(controller->traffic);
    if (job && lb_live_planning_leave(&controller->replanner, job))
        lb_controller_follow_plan(controller);
}

bool lb_demand_reports_watch_traffic(lb_controller *controller, struct event_base *base,
                                     const char *path, lb_error *error)
{
    const uint64_t *bytes = lb_counters_traffic(controller->topology, controller->counters);
    if (!bytes || !controller->replanner.period)
        return true;
    controller->traffic = lb_traffic_watch_new(
        base, controller->topology, bytes, path, controller->replanner.period,
        (lb_traffic_observer){on_traffic, on_traffic_counted, on_traffic_ended, controller}, error);
    return controller->traffic != NULL;
}

void lb_controller_hold(lb_controller *controller, int holds, int bypasses)
{
    controller->holds += holds;
    controller->bypasses += bypasses;
    if (controller->traffic)
        lb_traffic_watch_forget(controller->traffic);
    if (bypasses)
        lb_controller_program_packet_switches(controller);
}

lb_time lb_controller_report_period(const lb_controller *controller)
{
    return controller->demand && lb_attachment_of(controller->topology)->at_hosts
               ? lb_live_planning_period(controller->topology->optical.setup)
               : 0;
}

static uint64_t *new_demand(const lb_topology *topology)
{
    return lb_calloc((size_t)topology->host_count * topology->host_count, sizeof(uint64_t));
}

const uint64_t *lb_controller_watch_demand(lb_controller *controller)
{
    if (lb_attachment_of(controller->topology)->at_leaves)
        return lb_counters_traffic(controller->topology, controller->counters);
    if (!controller->demand) {
        controller->demand = new_demand(controller->topology);
        lb_controller_publish_routes(controller);
    }
    return controller->demand;
}

void lb_controller_leave(lb_controller *controller, lb_live_job *job)
{
    if (lb_live_planning_leave(&controller->replanner, job))
        lb_controller_follow_plan(controller);
    const lb_live_job *left = controller->replanner.jobs;
    if (left && left == controller->traffic_job && !left->next && left->ranks == 1)
        on_traffic_ended(controller); /* so that the next job begins like the first */
}

void lb_demand_reports_begin(lb_controller *controller, struct event_base *base)
{
    controller->demand = controller->replanner.period ? new_demand(controller->topology) : NULL;
    controller->planning = evtimer_new(base, on_planning_due, controller);
}
