#include "controller/planner/matching.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

#define PASSES 4
#define TIER_RATIO 8 /* of the heaviest edge in a tier to the lightest */

/* How the search has reached a host: at the end of a matched edge, unless it began there. */
typedef struct {
    uint32_t host;
    size_t previous;                   /* in the queue */
    lb_matching_edge *taken, *dropped; /* on the way from there; NULL at the beginning */
    double gain;
} visit;

typedef struct {
    uint32_t *free_ports;
    size_t *first; /* by host, its place in `incident`, and one more for the end */
    lb_matching_edge **incident;
    bool *seen; /* by host, in this pass */
    visit *queue;
} graph;

static uint32_t other_end(const lb_matching_edge *edge, uint32_t host)
{
    return edge->hosts.a == host ? edge->hosts.b : edge->hosts.a;
}

static void set_matched(lb_matching_edge *edge, bool matched, uint32_t *free_ports)
{
    edge->is_matched = matched;
    free_ports[edge->hosts.a] += matched ? -1 : 1;
    free_ports[edge->hosts.b] += matched ? -1 : 1;
}

static void list_incident(graph *all, lb_matching_edge *edges, size_t count, uint32_t hosts)
{
    for (size_t i = 0; i < count; i++) {
        all->first[edges[i].hosts.a]++;
        all->first[edges[i].hosts.b]++;
    }
    for (uint32_t host = 0; host < hosts; host++)
        all->first[host + 1] += all->first[host];
    for (size_t i = count; i-- > 0;) {
        all->incident[--all->first[edges[i].hosts.a]] = &edges[i];
        all->incident[--all->first[edges[i].hosts.b]] = &edges[i];
    }
}

static void flip_path(graph *all, const visit *end, lb_matching_edge *last)
{
    for (; end->taken; end = &all->queue[end->previous]) {
        set_matched(end->dropped, false, all->free_ports);
        set_matched(end->taken, true, all->free_ports);
    }
    set_matched(last, true, all->free_ports);
}

/* A host that has no free port could take the edge if it dropped one of its own. */
static size_t queue_displaced(graph *all, size_t length, size_t from, lb_matching_edge *taken)
{
    const visit *at = &all->queue[from];
    uint32_t host = other_end(taken, at->host);
    all->seen[host] = true;
    for (size_t i = all->first[host]; i < all->first[host + 1]; i++) {
        lb_matching_edge *dropped = all->incident[i];
        uint32_t freed = other_end(dropped, host);
        if (!dropped->is_matched || all->seen[freed])
            continue;
        all->seen[freed] = true;
        all->queue[length++] =
            (visit){freed, from, taken, dropped, at->gain + taken->weight - dropped->weight};
    }
    return length;
}

/* Looks for a path from a host with a free port to another, whose edges are unmatched and matched
 * in turn. No host is on it twice, so flipping it takes one port at each end and no others. */
static bool augment_from(graph *all, uint32_t start)
{
    all->queue[0] = (visit){.host = start};
    all->seen[start] = true;
    for (size_t next = 0, length = 1; next < length; next++) {
        const visit *at = &all->queue[next];
        for (size_t i = all->first[at->host]; i < all->first[at->host + 1]; i++) {
            lb_matching_edge *edge = all->incident[i];
            uint32_t host = other_end(edge, at->host);
            if (edge->is_matched || all->seen[host])
                continue;
            if (all->free_ports[host] == 0) {
                length = queue_displaced(all, length, next, edge);
            } else if (at->gain + edge->weight > 0) {
                flip_path(all, at, edge);
                return true;
            }
        }
    }
    return false;
}

static size_t augment(graph *all, uint32_t hosts, size_t most)
{
    size_t added = 0;
    for (size_t pass = 0, before = SIZE_MAX; pass < PASSES && added != before; pass++) {
        before = added;
        memset(all->seen, 0, hosts * sizeof *all->seen);
        for (uint32_t host = 0; host < hosts && added < most; host++)
            added += all->free_ports[host] > 0 && !all->seen[host] && augment_from(all, host);
    }
    return added;
}

static size_t match_tier(lb_matching_edge *edges, size_t count, uint32_t *free_ports,
                         uint32_t hosts, size_t most)
{
    size_t matched = 0;
    for (lb_matching_edge *edge = edges; edge < edges + count && matched < most; edge++) {
        if (free_ports[edge->hosts.a] == 0 || free_ports[edge->hosts.b] == 0)
            continue;
        set_matched(edge, true, free_ports);
        matched++;
    }
    graph all = {free_ports, lb_calloc(hosts + 1, sizeof(size_t)),
                 lb_calloc(2 * count + 1, sizeof(lb_matching_edge *)),
                 lb_calloc(hosts, sizeof(bool)), lb_calloc(hosts, sizeof(visit))};
    list_incident(&all, edges, count, hosts);
    matched += augment(&all, hosts, most - matched);
    free(all.first);
    free(all.incident);
    free(all.seen);
    free(all.queue);
    return matched;
}

/* Light edges wait for the paths among the heavy ones, or they would take the ports of the gaps. */
size_t lb_match(lb_matching_edge *edges, size_t count, uint32_t *free_ports, uint32_t hosts,
                size_t most)
{
    size_t matched = 0;
    for (size_t first = 0, end = 0; first < count && matched < most; first = end) {
        while (end < count && TIER_RATIO * edges[end].weight >= edges[first].weight)
            end++;
        matched += match_tier(edges + first, end - first, free_ports, hosts, most - matched);
    }
    return matched;
}
