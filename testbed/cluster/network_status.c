#include "testbed/cluster/network_status.h"

#include "common/log.h"
#include "common/memory.h"
#include "topologies/model/routing.h"

#define TIMEOUT (5 * LB_SECOND)

static const lb_record_type switch_type =
    LB_RECORD_TYPE(lb_network_switch, LB_FIELD(lb_network_switch, name),
                   LB_FIELD(lb_network_switch, connected), LB_FIELD(lb_network_switch, programmed));

static const lb_record_type status_type =
    LB_RECORD_TYPE(lb_network_status, LB_FIELD(lb_network_status, ready),
                   LB_LIST_FIELD(lb_network_status, switches, switch_count, .type = &switch_type),
                   LB_FIELD(lb_network_status, circuits), LB_FIELD(lb_network_status, plan_changes),
                   LB_FIELD(lb_network_status, schedule, .optional = true),
                   LB_LIST_FIELD(lb_network_status, down_links, down_link_count),
                   LB_FIELD(lb_network_status, avoided_links));

json_t *lb_network_status_request(void)
{
    return json_pack("{ss}", "op", "status");
}

bool lb_network_status_decode(const json_t *reply, lb_network_status *status, lb_error *error)
{
    *status = (lb_network_status){.answered = true};
    return lb_record_decode(&status_type, reply, status, error) ||
           lb_fail(error, "cannot read the controller's status: %s", error->text);
}

void lb_network_status_clear(lb_network_status *status)
{
    lb_record_clear(&status_type, status);
}

lb_network_status lb_network_status_fetch(const lb_cluster *cluster)
{
    lb_error error;
    lb_network_status status = {0};
    json_t *reply = lb_cluster_control(cluster, lb_network_status_request(), TIMEOUT, &error);
    if (!reply || !lb_network_status_decode(reply, &status, &error))
        lb_info("the controller counts as silent: %s", error.text);
    json_decref(reply);
    return status;
}

void lb_network_status_adopt_routes(const lb_network_status *status, lb_topology *topology)
{
    bool *down = lb_calloc(topology->link_count, sizeof *down);
    for (size_t i = 0, link = 0; i < json_array_size(status->avoided_links); i++)
        if (lb_topology_link(topology, json_string_value(json_array_get(status->avoided_links, i)),
                             &link, &(lb_error){0}))
            down[link] = true;
    lb_routing_avoid(topology, down);
    free(down);
}
