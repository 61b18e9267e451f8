/* Routes through HFAST's blocks. They are shortest paths, and hosts pass nothing on. Where several
 * circuits of a block are equally good for a target, it takes the one with the fewest targets so
 * far. Two hosts use the pair of their ports that has the shortest path. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "controller/planner/attach/fabric.h"

#define NO_BLOCK UINT32_MAX
#define UNREACHABLE UINT8_MAX

_Static_assert(2 * (LB_MAX_BLOCKS + 1) <= LB_MAX_HOPS, "a route may pass every block");

static uint32_t first_block(const lb_fabric *fabric)
{
    return fabric->topology->optical.node + 1;
}

static uint32_t link_of(const lb_fabric *fabric, uint32_t target)
{
    return 2 * ((uint32_t)fabric->topology->optical.first_link + target);
}

static uint32_t block_behind(const lb_fabric *fabric, uint32_t link)
{
    uint32_t node = lb_fabric_neighbour(fabric, link);
    return node == LB_NO_NODE || node < first_block(fabric) ? NO_BLOCK : node - first_block(fabric);
}

static uint8_t *hops_from(const lb_fabric *fabric, uint32_t block)
{
    return &fabric->hops[(size_t)block * fabric->topology->optical.blocks];
}

static uint32_t *next_of(const lb_fabric *fabric, uint32_t block)
{
    return &fabric->next[(size_t)block * lb_fabric_target_count(fabric->topology)];
}

/* A breadth-first search. */
static void measure_from(const lb_fabric *fabric, uint32_t source)
{
    uint8_t *hops = hops_from(fabric, source);
    uint32_t queue[LB_MAX_BLOCKS] = {source};
    memset(hops, UNREACHABLE, fabric->topology->optical.blocks);
    hops[source] = 0;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        const uint32_t *exits = NULL;
        size_t count = lb_fabric_exits(fabric, first_block(fabric) + queue[head], &exits);
        for (size_t i = 0; i < count; i++) {
            uint32_t block = block_behind(fabric, exits[i]);
            if (block != NO_BLOCK && hops[block] == UNREACHABLE) {
                hops[block] = hops[queue[head]] + 1;
                queue[tail++] = block;
            }
        }
    }
}

/* `given` counts the targets of each of the block's exits. */
static uint32_t choose_exit(const lb_fabric *fabric, uint32_t block, uint32_t goal, uint32_t *given)
{
    const uint8_t *hops = hops_from(fabric, goal);
    const uint32_t *exits = NULL;
    size_t count = lb_fabric_exits(fabric, first_block(fabric) + block, &exits);
    size_t best = count;
    for (size_t i = 0; i < count; i++) {
        uint32_t onward = block_behind(fabric, exits[i]);
        if (onward != NO_BLOCK && hops[onward] < hops[block] &&
            (best == count || given[i] < given[best]))
            best = i;
    }
    if (best == count)
        return LB_NO_DIRECTED_LINK;
    given[best]++;
    return exits[best];
}

/* Near targets have the fewest choices, and so come first. */
static void route_from(const lb_fabric *fabric, uint32_t block)
{
    uint32_t given[LB_MAX_SWITCH_OPTICAL_PORTS] = {0};
    uint32_t targets = lb_fabric_target_count(fabric->topology);
    bool found = true;
    for (uint32_t hops = 0; found; hops++) {
        found = memchr(hops_from(fabric, block), (int)hops + 1, fabric->topology->optical.blocks);
        for (uint32_t target = 0; target < targets; target++) {
            uint32_t goal = block_behind(fabric, link_of(fabric, target));
            if (goal != NO_BLOCK && hops_from(fabric, block)[goal] == hops)
                next_of(fabric, block)[target] =
                    hops ? choose_exit(fabric, block, goal, given)
                         : lb_fabric_partner(fabric, link_of(fabric, target));
        }
    }
}

static void prepare(lb_fabric *fabric)
{
    size_t blocks = fabric->topology->optical.blocks;
    size_t entries = blocks * lb_fabric_target_count(fabric->topology);
    fabric->hops = lb_calloc(blocks * blocks, sizeof *fabric->hops);
    fabric->next = lb_calloc(entries, sizeof *fabric->next);
    memset(fabric->next, 0xff, entries * sizeof *fabric->next);
    for (uint32_t block = 0; block < blocks; block++)
        measure_from(fabric, block);
    for (uint32_t block = 0; block < blocks; block++)
        route_from(fabric, block);
}

static uint32_t next(const lb_fabric *fabric, uint32_t node, uint32_t target)
{
    return fabric->topology->nodes[node].kind == LB_NODE_BLOCK
               ? next_of(fabric, node - first_block(fabric))[target]
               : LB_NO_DIRECTED_LINK;
}

static uint32_t blocks_between(const lb_fabric *fabric, uint32_t from, uint32_t to)
{
    if (lb_fabric_partner(fabric, link_of(fabric, from)) == link_of(fabric, to))
        return 0;
    uint32_t near = block_behind(fabric, link_of(fabric, from));
    uint32_t far = block_behind(fabric, link_of(fabric, to));
    return near == NO_BLOCK || far == NO_BLOCK ? UNREACHABLE : hops_from(fabric, near)[far] + 1U;
}

bool lb_fabric_blocks_join(const lb_fabric *fabric, uint32_t from, uint32_t to)
{
    uint32_t blocks = blocks_between(fabric, from, to);
    return blocks > 0 && blocks < UNREACHABLE;
}

/* Among equal pairs of ports, different partners begin with different ones. */
static bool route(const lb_fabric *fabric, uint32_t from, uint32_t to, lb_packet_route *route)
{
    uint32_t ports = fabric->topology->optical.ports;
    uint32_t least = UNREACHABLE;
    uint32_t source = 0;
    uint32_t target = 0;
    for (uint32_t i = 0; i < ports * ports; i++) {
        uint32_t near = from * ports + (to + i / ports) % ports;
        uint32_t far = to * ports + (from + i) % ports;
        uint32_t blocks = blocks_between(fabric, near, far);
        if (blocks < least) {
            least = blocks;
            source = near;
            target = far;
        }
    }
    if (least == UNREACHABLE)
        return false;
    for (uint32_t link = link_of(fabric, source); link != LB_NO_DIRECTED_LINK;
         link = next(fabric, lb_fabric_neighbour(fabric, link), target))
        lb_fabric_cross(fabric, link, route);
    return true;
}

const lb_fabric_ops lb_hfast_routes = {prepare, next, route};
