#include "testbed/pages/topology/backbone.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "common/memory.h"

static void append(uint32_t **list, size_t *count, uint32_t item)
{
    *list = lb_grown(*list, *count, sizeof item);
    (*list)[(*count)++] = item;
}

static void number_vertices(lb_backbone *backbone)
{
    const lb_topology *topology = backbone->topology;
    size_t *degrees = lb_calloc(topology->node_count, sizeof *degrees);
    uint32_t *peers = lb_calloc(topology->node_count, sizeof *peers);
    for (uint32_t directed = 0; directed < 2 * topology->packet_link_count; directed++) {
        uint32_t node = lb_directed_link_source(topology, directed)->node;
        uint32_t peer = lb_directed_link_source(topology, directed ^ 1)->node;
        degrees[node] += degrees[node] == 0 || peers[node] != peer; /* parallel links count once */
        peers[node] = peer;
    }
    memset(backbone->vertex_of, 0xff, topology->node_count * sizeof *backbone->vertex_of);
    for (uint32_t node = 0; node < topology->node_count; node++) {
        if (node == topology->optical.node || node == topology->awg.node ||
            topology->nodes[node].kind == LB_NODE_BLOCK)
            continue;
        bool is_terminal = node < topology->host_count && degrees[node] == 1 &&
                           peers[node] >= topology->host_count;
        uint32_t owner = is_terminal ? peers[node] : node;
        if (backbone->vertex_of[owner] == LB_NO_NODE) {
            backbone->vertices[backbone->count].node = owner;
            backbone->vertex_of[owner] = (uint32_t)backbone->count++;
        }
        backbone->vertex_of[node] = backbone->vertex_of[owner];
        lb_vertex *vertex = &backbone->vertices[backbone->vertex_of[node]];
        if (is_terminal)
            append(&vertex->terminals, &vertex->terminal_count, node);
    }
    free(degrees);
    free(peers);
}

static void measure_from(lb_backbone *backbone, uint32_t source)
{
    uint16_t *distances = &backbone->distances[source * backbone->count];
    uint32_t *queue = lb_calloc(backbone->count, sizeof *queue);
    memset(distances, 0, backbone->count * sizeof *distances);
    queue[0] = source;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        const lb_vertex *vertex = &backbone->vertices[queue[head]];
        for (size_t i = 0; i < vertex->degree; i++) {
            uint32_t next = vertex->neighbours[i];
            if (next != source && distances[next] == 0) {
                distances[next] = distances[queue[head]] + 1;
                queue[tail++] = next;
            }
        }
    }
    free(queue);
}

lb_backbone lb_backbone_new(const lb_topology *topology)
{
    lb_backbone backbone = {.topology = topology,
                            .vertices = lb_calloc(topology->node_count, sizeof(lb_vertex)),
                            .vertex_of = lb_calloc(topology->node_count, sizeof(uint32_t))};
    number_vertices(&backbone);
    size_t count = backbone.count;
    backbone.distances = lb_calloc(count * count, sizeof *backbone.distances);
    for (size_t link = 0; link < topology->packet_link_count; link++) {
        lb_edge edge = lb_backbone_edge(&backbone, link);
        backbone.edge_count += edge.a != edge.b && !backbone.distances[edge.a * count + edge.b];
        backbone.distances[edge.a * count + edge.b] = edge.a != edge.b;
        backbone.distances[edge.b * count + edge.a] = edge.a != edge.b;
    }
    for (uint32_t a = 0; a < count; a++)
        for (uint32_t b = 0; b < count; b++)
            if (lb_backbone_joins(&backbone, a, b))
                append(&backbone.vertices[a].neighbours, &backbone.vertices[a].degree, b);
    for (uint32_t source = 0; source < count; source++)
        measure_from(&backbone, source);
    return backbone;
}

void lb_backbone_free(lb_backbone *backbone)
{
    for (size_t i = 0; i < backbone->count; i++) {
        free(backbone->vertices[i].neighbours);
        free(backbone->vertices[i].terminals);
    }
    free(backbone->vertices);
    free(backbone->vertex_of);
    free(backbone->distances);
}

lb_edge lb_backbone_edge(const lb_backbone *backbone, size_t link)
{
    const lb_link *ends = &backbone->topology->links[link];
    uint32_t a = backbone->vertex_of[ends->lower.node];
    uint32_t b = backbone->vertex_of[ends->upper.node];
    return (lb_edge){MIN(a, b), MAX(a, b),
                     a == b ? MIN(ends->lower.node, ends->upper.node) : LB_NO_NODE};
}

static uint64_t mix(uint64_t colour, uint64_t with)
{
    return XXH3_64bits((uint64_t[]){colour, with}, 2 * sizeof colour);
}

/* One round of colour refinement: each vertex takes in the colours of its neighbours. */
static void refine(const lb_backbone *backbone, uint64_t *colours)
{
    uint64_t *sums = lb_calloc(backbone->count, sizeof *sums);
    for (size_t v = 0; v < backbone->count; v++)
        for (size_t i = 0; i < backbone->vertices[v].degree; i++)
            sums[v] += colours[backbone->vertices[v].neighbours[i]];
    for (size_t v = 0; v < backbone->count; v++)
        colours[v] = mix(colours[v], sums[v]);
    free(sums);
}

uint32_t *lb_backbone_canonical_order(const lb_backbone *backbone)
{
    size_t count = backbone->count;
    uint32_t *order = lb_sets_new(count);
    uint64_t *colours = lb_calloc(count, sizeof *colours);
    for (uint32_t v = 0; v < count; v++)
        for (uint32_t other = 0; other < count; other++) {
            const lb_vertex *vertex = &backbone->vertices[other];
            bool is_host = vertex->node < backbone->topology->host_count;
            colours[v] += mix(is_host ? 0 : 1 + vertex->terminal_count,
                              vertex->degree * count + lb_backbone_distance(backbone, v, other));
        }
    refine(backbone, colours);
    /* The least colour comes next, and the distances from its vertex then break symmetries. */
    for (size_t done = 0; done < count; done++) {
        refine(backbone, colours);
        for (size_t i = done + 1; i < count; i++)
            if (colours[order[i]] < colours[order[done]]) {
                uint32_t least = order[i];
                order[i] = order[done];
                order[done] = least;
            }
        for (uint32_t v = 0; v < count; v++)
            colours[v] = mix(colours[v], lb_backbone_distance(backbone, order[done], v));
    }
    free(colours);
    return order;
}

uint32_t *lb_sets_new(size_t count)
{
    uint32_t *sets = lb_calloc(count, sizeof *sets);
    for (uint32_t member = 0; member < count; member++)
        sets[member] = member;
    return sets;
}

uint32_t lb_sets_find(uint32_t *sets, uint32_t member)
{
    for (; sets[member] != member; member = sets[member])
        sets[member] = sets[sets[member]];
    return member;
}

void lb_sets_unite(uint32_t *sets, uint32_t a, uint32_t b)
{
    a = lb_sets_find(sets, a);
    b = lb_sets_find(sets, b);
    sets[MAX(a, b)] = MIN(a, b);
}

void lb_sort_by_keys(uint32_t *numbers, size_t count, const double *keys)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        uint32_t number = numbers[sorted];
        size_t place = sorted;
        for (; place > 0 && keys[numbers[place - 1]] > keys[number]; place--)
            numbers[place] = numbers[place - 1];
        numbers[place] = number;
    }
}
