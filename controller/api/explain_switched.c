#include "controller/api/explain_switched.h"

#include "common/memory.h"
#include "common/strv.h"
#include "common/units.h"

json_t *lb_explain_switched_links(const lb_switching *switching, lb_host_pair hosts)
{
    lb_packet_route route;
    if (!lb_fabric_route(&switching->working, hosts.a, hosts.b, &route))
        return NULL;
    json_t *names = json_array();
    for (size_t i = 0; i < route.count; i++)
        json_array_append_new(
            names,
            json_string(switching->working.topology->links[route.directed_links[i] / 2].name));
    return names;
}

static json_t *why_not(const lb_topology *topology, lb_host_pair hosts)
{
    const lb_node *near = &topology->nodes[topology->leaves[topology->nodes[hosts.a].leaf].node];
    const lb_node *far = &topology->nodes[topology->leaves[topology->nodes[hosts.b].leaf].node];
    if (lb_attachment_of(topology)->has_blocks)
        return json_sprintf("no working circuits lead from h%u to h%u", hosts.a, hosts.b);
    if (near == far)
        return json_sprintf("both are on the leaf switch %s", near->name);
    return json_sprintf("no working circuit joins %s and %s", near->name, far->name);
}

json_t *lb_explain_switched_reason(const lb_switching *switching, lb_host_pair hosts, uint64_t size)
{
    const lb_topology *topology = switching->working.topology;
    lb_packet_route route;
    if (lb_attachment_of(topology)->has_blocks && size < topology->optical.threshold)
        return json_sprintf("the message is below the threshold of %s",
                            lb_format_bytes(topology->optical.threshold).text);
    if (!lb_fabric_route(&switching->working, hosts.a, hosts.b, &route))
        return why_not(topology, hosts);
    lb_strv circuits = {0};
    for (size_t i = 0; i < route.count; i++) {
        const lb_link *link = &topology->links[route.directed_links[i] / 2];
        if (link->kind == LB_LINK_OPTICAL && route.directed_links[i] % 2 == 0)
            lb_strv_add(
                &circuits, "from %s to %s", topology->nodes[link->lower.node].name,
                topology->nodes[lb_fabric_neighbour(&switching->working, route.directed_links[i])]
                    .name);
    }
    char *list = lb_strv_join(circuits.items, ", ");
    json_t *reason =
        json_sprintf("%s %s", circuits.count == 1 ? "a circuit leads" : "circuits lead", list);
    free(list);
    lb_strv_clear(&circuits);
    return reason;
}
