/* `lambdabed schedule`: lists the schedule that a cluster's optical switch runs. */
#include "topologies/model/schedule.h"
#include "common/units.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"

#define TIMEOUT (30 * LB_SECOND)

static bool print_schedule(const lb_topology *topology, const json_t *reply, lb_error *error)
{
    lb_circuit_schedule schedule;
    if (!lb_schedule_parse(topology, LB_MAX_CIRCUITS, reply, &schedule, error))
        return lb_fail(error, "cannot read the controller's schedule: %s", error->text);
    lb_schedule_print_slices(topology, &schedule, stdout);
    if (schedule.slices)
        printf("%s, threshold %s\n", lb_schedule_describe(topology, &schedule).text,
               lb_format_bytes(lb_schedule_threshold(topology, &schedule)).text);
    else
        puts("no schedule is running");
    lb_schedule_clear(&schedule);
    return true;
}

static bool list_schedule(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    lb_cluster cluster;
    json_t *reply = NULL;
    if (lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error))
        reply =
            lb_cluster_control(&cluster, json_pack("{ss}", "op", "schedule-list"), TIMEOUT, error);
    bool listed = reply != NULL;
    if (listed && arguments->options[LB_OPTION_JSON])
        lb_print_json(reply);
    else if (listed)
        listed = print_schedule(cluster.topology, reply, error);
    json_decref(reply);
    lb_cluster_close(&cluster);
    return listed;
}

const lb_verb lb_verb_schedule = {
    .name = "schedule",
    .usage = "[OPTIONS]",
    .summary = "List the slices of the optical switch's schedule",
    .example = "lambdabed schedule --json",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .act = list_schedule,
};
