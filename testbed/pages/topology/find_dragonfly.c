/* Tries what a dragonfly's groups can be: cliques of one size; sets that triangles hold together,
 * as with groups of unequal sizes or of rows and columns; and the leaf-spines of Dragonfly+. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "testbed/pages/topology/shapes.h"

enum {
    MAX_EFFORT = 4000000, /* vertices and pairs that the search for cliques may look at */
    MIN_PAIRS = 4,        /* any small graph falls into a few pairs */
};

typedef struct {
    const lb_backbone *backbone;
    uint32_t *groups; /* LB_NO_NODE where there is none yet */
    size_t size;      /* of a group */
    size_t effort;
} search;

static bool is_dragonfly(const lb_backbone *backbone, const uint32_t *groups, size_t min_size)
{
    size_t count = backbone->count;
    bool *joined = lb_calloc(count * count, sizeof *joined);
    size_t *sizes = lb_calloc(count, sizeof *sizes);
    for (size_t v = 0; v < count; v++) {
        sizes[groups[v]]++;
        for (size_t i = 0; i < backbone->vertices[v].degree; i++)
            joined[groups[v] * count + groups[backbone->vertices[v].neighbours[i]]] = true;
    }
    bool is = sizes[0] < count;
    for (size_t a = 0; a < count && is; a++)
        for (size_t b = 0; b < count && sizes[a]; b++)
            is &= sizes[a] >= min_size && (!sizes[b] || joined[a * count + b]);
    free(joined);
    free(sizes);
    return is;
}

static bool completes_clique(const search *with, uint32_t first, uint32_t v, size_t members)
{
    const lb_vertex *vertex = &with->backbone->vertices[v];
    size_t joined = 0;
    for (size_t i = 0; i < vertex->degree; i++)
        joined += with->groups[vertex->neighbours[i]] == first;
    return joined == members;
}

static bool cover(search *with, uint32_t first);

/* Grows the clique of `first` with its neighbours from the index `next` on. Global links can form
 * cliques too, so a choice may have to be taken back. */
static bool grow(search *with, uint32_t first, size_t members, size_t next)
{
    if (members == with->size)
        return cover(with, first);
    const lb_vertex *vertex = &with->backbone->vertices[first];
    for (size_t i = next; i + with->size - members <= vertex->degree && with->effort < MAX_EFFORT;
         i++) {
        uint32_t v = vertex->neighbours[i];
        with->effort += with->backbone->vertices[v].degree;
        if (with->groups[v] != LB_NO_NODE || !completes_clique(with, first, v, members))
            continue;
        with->groups[v] = first;
        if (grow(with, first, members + 1, i + 1))
            return true;
        with->groups[v] = LB_NO_NODE;
    }
    return false;
}

/* Puts the vertices that have no group into cliques. None of them is below `first`. */
static bool cover(search *with, uint32_t first)
{
    size_t count = with->backbone->count;
    while (first < count && with->groups[first] != LB_NO_NODE)
        first++;
    if (first == count) {
        with->effort += count * count;
        return is_dragonfly(with->backbone, with->groups, with->size);
    }
    with->groups[first] = first;
    if (grow(with, first, 1, 0))
        return true;
    with->groups[first] = LB_NO_NODE;
    return false;
}

static uint32_t *find_cliques(const lb_backbone *backbone)
{
    size_t count = backbone->count;
    uint32_t *groups = lb_malloc(count * sizeof *groups);
    memset(groups, 0xff, count * sizeof *groups);
    for (size_t size = count / 2; size >= 2; size--) {
        size_t group_count = count / size;
        size_t edges = (count * (size - 1) + group_count * (group_count - 1)) / 2;
        if (count % size == 0 && edges <= backbone->edge_count &&
            (size > 2 || group_count >= MIN_PAIRS) &&
            cover(&(search){backbone, groups, size, 0}, 0))
            return groups;
    }
    free(groups);
    return NULL;
}

static bool is_in_triangle(const lb_backbone *backbone, uint32_t a, uint32_t b)
{
    for (size_t i = 0; i < backbone->vertices[a].degree; i++)
        if (lb_backbone_joins(backbone, backbone->vertices[a].neighbours[i], b))
            return true;
    return false;
}

static bool is_at_leaf(const lb_backbone *backbone, uint32_t a, uint32_t b)
{
    return backbone->vertices[a].terminal_count || backbone->vertices[b].terminal_count;
}

static uint32_t *find_components(const lb_backbone *backbone,
                                 bool (*is_local)(const lb_backbone *, uint32_t, uint32_t))
{
    uint32_t *groups = lb_sets_new(backbone->count);
    for (uint32_t v = 0; v < backbone->count; v++)
        for (size_t i = 0; i < backbone->vertices[v].degree; i++)
            if (is_local(backbone, v, backbone->vertices[v].neighbours[i]))
                lb_sets_unite(groups, v, backbone->vertices[v].neighbours[i]);
    size_t group_count = 0;
    for (uint32_t v = 0; v < backbone->count; v++) {
        groups[v] = lb_sets_find(groups, v);
        group_count += groups[v] == v;
    }
    if (group_count > 2 && is_dragonfly(backbone, groups, 3))
        return groups;
    free(groups);
    return NULL;
}

uint32_t *lb_dragonfly_find(const lb_backbone *backbone)
{
    uint32_t *groups = find_components(backbone, is_in_triangle);
    groups = groups ? groups : find_components(backbone, is_at_leaf);
    return groups ? groups : find_cliques(backbone);
}
