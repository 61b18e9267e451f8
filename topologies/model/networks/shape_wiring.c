/* In every shape the hosts are numbered leaf by leaf, the leaves are the first switches, and link n
 * is that of host n if the shape has switches. */
#include "topologies/model/networks/shape_wiring.h"

#include "topologies/model/networks/build.h"

/* Returns the first one's node. */
static uint32_t add_switches(lb_topology *topology, const char *prefix, uint32_t count)
{
    uint32_t first = (uint32_t)topology->node_count;
    for (uint32_t i = 0; i < count; i++) {
        char name[sizeof topology->nodes->name];
        snprintf(name, sizeof name, "%s%u", prefix, i);
        lb_topology_add_switch(topology, LB_NODE_TREE_SWITCH, name, 0, 0);
    }
    return first;
}

static void join(lb_topology *topology, uint32_t a, uint32_t b, lb_link_parameters parameters)
{
    lb_topology_join(topology, a, b, parameters, parameters);
}

static uint32_t add_leaves(lb_topology *topology, const char *prefix, lb_link_parameters host_link)
{
    uint32_t first = add_switches(topology, prefix, topology->host_count / topology->shape.hosts);
    for (uint32_t host = 0; host < topology->host_count; host++)
        join(topology, host, first + host / topology->shape.hosts, host_link);
    return first;
}

static lb_shape_size with_hosts(const lb_shape *shape, uint64_t leaves, uint64_t other_switches,
                                uint64_t uplinks)
{
    uint64_t hosts = leaves * shape->hosts;
    return (lb_shape_size){hosts, leaves + other_switches, hosts + uplinks};
}

static lb_shape_size measure_leaf_spine(lb_shape *shape)
{
    return with_hosts(shape, shape->leaves, shape->spines, (uint64_t)shape->leaves * shape->spines);
}

static void wire_leaf_spine(lb_topology *topology, lb_link_parameters host_link,
                            lb_link_parameters uplink)
{
    uint32_t leaves = add_leaves(topology, "leaf", host_link);
    uint32_t spines = add_switches(topology, "spine", topology->shape.spines);
    for (uint32_t leaf = 0; leaf < topology->shape.leaves; leaf++)
        for (uint32_t spine = 0; spine < topology->shape.spines; spine++)
            join(topology, leaves + leaf, spines + spine, uplink);
}

static lb_shape_size measure_fat_tree(lb_shape *shape)
{
    uint64_t half = shape->ports / 2;
    uint64_t edges = shape->ports * half;
    shape->hosts = shape->hosts ? shape->hosts : (uint32_t)half;
    return with_hosts(shape, edges, edges + half * half, 2 * edges * half);
}

/* There are as many pods as ports. In a pod, each edge switch is joined to each aggregation switch.
 * The nth aggregation switches of all pods share the nth group of core switches. */
static void wire_fat_tree(lb_topology *topology, lb_link_parameters host_link,
                          lb_link_parameters uplink)
{
    uint32_t half = topology->shape.ports / 2;
    uint32_t tier = topology->shape.ports * half;
    uint32_t edge = add_leaves(topology, "e", host_link);
    uint32_t aggregation = add_switches(topology, "g", tier);
    uint32_t core = add_switches(topology, "c", half * half);
    for (uint32_t i = 0; i < tier; i++)
        for (uint32_t port = 0; port < half; port++)
            join(topology, edge + i, aggregation + i / half * half + port, uplink);
    for (uint32_t i = 0; i < tier; i++)
        for (uint32_t port = 0; port < half; port++)
            join(topology, aggregation + i, core + i % half * half + port, uplink);
}

static lb_shape_size measure_torus(lb_shape *shape)
{
    uint64_t points = 1;
    uint64_t links = 0;
    for (uint32_t i = 0; i < shape->side_count && points <= UINT32_MAX; i++)
        points *= shape->sides[i];
    for (uint32_t i = 0; i < shape->side_count; i++)
        links += shape->sides[i] == 2 ? points / 2 : points;
    return shape->hosts ? with_hosts(shape, points, 0, links) : (lb_shape_size){points, 0, links};
}

/* Numbers run fastest along the first side. A side of 2 has no second link that wraps around. */
static void wire_torus(lb_topology *topology, lb_link_parameters host_link,
                       lb_link_parameters uplink)
{
    const lb_shape *shape = &topology->shape;
    uint32_t first = shape->hosts ? add_leaves(topology, "r", host_link) : 0;
    uint32_t points = (uint32_t)topology->node_count - first;
    for (uint32_t i = 0, stride = 1; i < shape->side_count; stride *= shape->sides[i++]) {
        uint32_t side = shape->sides[i];
        for (uint32_t point = 0; point < points; point++) {
            bool wraps = point / stride % side == side - 1;
            uint32_t next = wraps ? point - (side - 1) * stride : point + stride;
            if (!wraps || side > 2)
                join(topology, first + point, first + next, uplink);
        }
    }
}

static lb_shape_size measure_dragonfly(lb_shape *shape)
{
    uint64_t groups = shape->groups;
    uint64_t routers = groups * shape->routers;
    return with_hosts(shape, routers, 0,
                      routers * (shape->routers - 1) / 2 + groups * (groups - 1) / 2);
}

/* A group deals its global links out evenly to its routers, beginning with that to the next group.
 */
static uint32_t gateway(const lb_shape *shape, uint32_t group, uint32_t towards)
{
    uint32_t place = (towards + shape->groups - group - 1) % shape->groups;
    return group * shape->routers + place * shape->routers / (shape->groups - 1);
}

static void wire_dragonfly(lb_topology *topology, lb_link_parameters host_link,
                           lb_link_parameters uplink)
{
    const lb_shape *shape = &topology->shape;
    uint32_t first = add_leaves(topology, "r", host_link);
    for (uint32_t a = 0; a < shape->groups * shape->routers; a++)
        for (uint32_t b = a + 1; b % shape->routers != 0; b++)
            join(topology, first + a, first + b, uplink);
    for (uint32_t a = 0; a < shape->groups; a++)
        for (uint32_t b = a + 1; b < shape->groups; b++)
            join(topology, first + gateway(shape, a, b), first + gateway(shape, b, a), uplink);
}

const lb_shape_wiring lb_shape_wirings[] = {
    [LB_SHAPE_LEAF_SPINE] = {"leaf-spine", " leaves spines hosts ", "",
                             "leaves: 4, spines: 2, hosts: 4", measure_leaf_spine, wire_leaf_spine},
    [LB_SHAPE_FAT_TREE] = {"fat-tree", " ports ", " hosts ", "ports: 4", measure_fat_tree,
                           wire_fat_tree},
    [LB_SHAPE_TORUS] = {"torus", " sides ", " hosts ", "sides: [4, 4]", measure_torus, wire_torus},
    [LB_SHAPE_DRAGONFLY] = {"dragonfly", " groups routers hosts ", "",
                            "groups: 5, routers: 4, hosts: 2", measure_dragonfly, wire_dragonfly},
};
