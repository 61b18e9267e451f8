/* Factors a graph by its squares. In a Cartesian product, two edges that meet are of different
 * dimensions exactly if they span one square without a chord, and that square's opposite edges are
 * of the same dimension. The factors that this suggests are then checked against every edge. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/pages/topology/shapes.h"

static uint32_t edge_number(const lb_backbone *backbone, uint32_t a, uint32_t b)
{
    return MIN(a, b) * (uint32_t)backbone->count + MAX(a, b);
}

/* The fourth corner of the only chordless square through a, v and b; or LB_NO_NODE. */
static uint32_t far_corner(const lb_backbone *backbone, uint32_t a, uint32_t v, uint32_t b)
{
    uint32_t corner = LB_NO_NODE;
    size_t found = 0;
    for (size_t i = 0; i < backbone->vertices[a].degree; i++) {
        uint32_t w = backbone->vertices[a].neighbours[i];
        if (lb_backbone_joins(backbone, w, b) && lb_backbone_distance(backbone, w, v) == 2) {
            corner = w;
            found++;
        }
    }
    return found == 1 && !lb_backbone_joins(backbone, a, b) ? corner : LB_NO_NODE;
}

static uint32_t *classify_edges(const lb_backbone *backbone)
{
    uint32_t *classes = lb_sets_new(backbone->count * backbone->count);
    for (uint32_t v = 0; v < backbone->count; v++) {
        const lb_vertex *vertex = &backbone->vertices[v];
        for (size_t i = 0; i < vertex->degree; i++)
            for (size_t j = 0; j < vertex->degree; j++) {
                uint32_t a = vertex->neighbours[i];
                uint32_t b = vertex->neighbours[j];
                uint32_t corner = a == b ? LB_NO_NODE : far_corner(backbone, a, v, b);
                lb_sets_unite(classes, edge_number(backbone, v, a),
                              edge_number(backbone, corner == LB_NO_NODE ? v : corner, b));
            }
    }
    return classes;
}

/* Follows edges of one class from line[0] for as long as they lead to new vertices. */
static uint32_t walk(const lb_backbone *backbone, uint32_t *classes, uint32_t class, uint32_t *line)
{
    bool *seen = lb_calloc(backbone->count, sizeof *seen);
    uint32_t size = 1;
    for (uint32_t at = 0; at < size; at++) {
        const lb_vertex *vertex = &backbone->vertices[line[at]];
        seen[line[at]] = true;
        for (size_t i = 0; i < vertex->degree && size == at + 1; i++) {
            uint32_t next = vertex->neighbours[i];
            if (!seen[next] &&
                lb_sets_find(classes, edge_number(backbone, line[at], next)) == class)
                line[size++] = next;
        }
    }
    free(seen);
    return size;
}

/* A vertex's coordinate is that of the nearest vertex on the line through vertex 0. */
static lb_dimension trace_dimension(const lb_backbone *backbone, uint32_t *classes, uint32_t class)
{
    uint32_t *line = lb_calloc(backbone->count, sizeof *line);
    uint32_t size = walk(backbone, classes, class, line);
    bool wraps = size > 2 && lb_backbone_joins(backbone, line[0], line[size - 1]);
    /* The first walk may have begun in the middle. The third begins at the other end. */
    for (int again = 0; again < 2 && !wraps; again++) {
        line[0] = line[size - 1];
        size = walk(backbone, classes, class, line);
    }
    uint32_t *coordinates = lb_calloc(backbone->count, sizeof *coordinates);
    for (uint32_t v = 0; v < backbone->count; v++)
        for (uint32_t at = 1; at < size; at++)
            if (lb_backbone_distance(backbone, v, line[at]) <
                lb_backbone_distance(backbone, v, line[coordinates[v]]))
                coordinates[v] = at;
    free(line);
    return (lb_dimension){size, wraps, coordinates};
}

/* Whether every two vertices are as far apart as their coordinates say, and fill the grid. */
static bool is_exact(const lb_backbone *backbone, const lb_grid_shape *grid)
{
    double places = 1;
    for (size_t d = 0; d < grid->count; d++)
        places *= grid->dimensions[d].size;
    bool exact = places == (double)backbone->count;
    for (uint32_t a = 0; a < backbone->count && exact; a++)
        for (uint32_t b = 0; b < a; b++) {
            unsigned distance = 0;
            for (const lb_dimension *d = grid->dimensions; d < grid->dimensions + grid->count;
                 d++) {
                uint32_t apart = (uint32_t)abs((int)d->coordinates[a] - (int)d->coordinates[b]);
                distance += d->wraps ? MIN(apart, d->size - apart) : apart;
            }
            exact &= distance == lb_backbone_distance(backbone, a, b);
        }
    return exact;
}

/* A ring of 4 is itself a mesh of 2 by 2, and so comes out as two dimensions. They are put together
 * again, except in a mesh of up to three dimensions. */
static void restore_rings_of_4(const lb_backbone *backbone, lb_grid_shape *grid)
{
    lb_dimension *all = grid->dimensions;
    bool is_mesh = grid->count <= 3 && backbone->count != 4;
    for (size_t d = 0; d < grid->count; d++)
        is_mesh &= !all[d].wraps;
    for (size_t d = 0; d < grid->count && !is_mesh; d++)
        for (size_t e = d + 1; e < grid->count && all[d].size == 2; e++) {
            if (all[e].size != 2)
                continue;
            for (size_t v = 0; v < backbone->count; v++)
                if (all[e].coordinates[v])
                    all[d].coordinates[v] = 3 - all[d].coordinates[v];
            all[d].size = 4;
            all[d].wraps = true;
            free(all[e].coordinates);
            memmove(&all[e], &all[e + 1], (--grid->count - e) * sizeof *all);
        }
}

static void sort_dimensions(lb_grid_shape *grid)
{
    lb_grid_shape unsorted = *grid;
    uint32_t *order = lb_sets_new(grid->count);
    double keys[LB_MAX_DIMENSIONS] = {0};
    for (size_t d = 0; d < grid->count; d++)
        keys[d] = -2.0 * grid->dimensions[d].size - grid->dimensions[d].wraps;
    lb_sort_by_keys(order, grid->count, keys);
    for (size_t d = 0; d < grid->count; d++)
        grid->dimensions[d] = unsorted.dimensions[order[d]];
    free(order);
}

bool lb_grid_find(const lb_backbone *backbone, lb_grid_shape *grid)
{
    *grid = (lb_grid_shape){0};
    for (size_t v = 0; v < backbone->count; v++)
        if (backbone->vertices[v].degree > 2 * (size_t)LB_MAX_DIMENSIONS)
            return false;
    uint32_t *classes = classify_edges(backbone);
    const lb_vertex *origin = &backbone->vertices[0];
    for (size_t i = 0; i < origin->degree && grid->count < LB_MAX_DIMENSIONS; i++) {
        uint32_t edge = edge_number(backbone, 0, origin->neighbours[i]);
        if (lb_sets_find(classes, edge) == edge)
            grid->dimensions[grid->count++] = trace_dimension(backbone, classes, edge);
    }
    free(classes);
    if (grid->count == 0 || !is_exact(backbone, grid)) {
        lb_grid_free(grid);
        return false;
    }
    restore_rings_of_4(backbone, grid);
    sort_dimensions(grid);
    return true;
}

void lb_grid_free(lb_grid_shape *grid)
{
    for (size_t d = 0; d < grid->count; d++)
        free(grid->dimensions[d].coordinates);
}
