#include "testbed/pages/topology/topology_layout.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "testbed/pages/topology/layouts.h"

#define MAX_SHARE_WITHIN_ROWS 0.25 /* enough for links between pairs of leaves or of spines */

enum {
    USUAL_TIERS = 3, /* a network with more may be a mesh with few hosts */
    MAX_TIERS = 8,
    MAX_LINE = 16, /* a longer one is bent into a circle */
};

static void name_grid(lb_drawing *drawing, const lb_grid_shape *grid)
{
    char sizes[64] = "";
    bool wraps = false;
    bool has_ends = false;
    bool is_hypercube = grid->count > 1;
    for (const lb_dimension *d = grid->dimensions; d < grid->dimensions + grid->count; d++) {
        size_t used = strlen(sizes);
        snprintf(sizes + used, sizeof sizes - used, "%s%u", used ? " × " : "", d->size);
        wraps |= d->wraps;
        has_ends |= !d->wraps && d->size > 2;
        is_hypercube &= d->size == (d->wraps ? 4 : 2);
    }
    if (grid->count == 1)
        snprintf(drawing->shape, sizeof drawing->shape, "%s of %s", wraps ? "ring" : "line", sizes);
    else
        snprintf(drawing->shape, sizeof drawing->shape, "%s %s%s", sizes,
                 !wraps     ? "mesh"
                 : has_ends ? "partly wrapped mesh"
                            : "torus",
                 is_hypercube ? ", or hypercube" : "");
}

static void lay_out_circle(lb_drawing *drawing, const lb_backbone *backbone, const uint32_t *ranks,
                           const uint32_t *groups)
{
    uint32_t *order = lb_sets_new(backbone->count);
    double *keys = lb_calloc(backbone->count, sizeof *keys);
    for (size_t v = 0; v < backbone->count && ranks; v++)
        keys[v] = ranks[v];
    lb_sort_by_keys(order, backbone->count, keys);
    lb_layout_circle(drawing, backbone, order, groups);
    free(keys);
    free(order);
}

static bool try_grid(lb_drawing *drawing, const lb_backbone *backbone)
{
    lb_grid_shape grid;
    if (!lb_grid_find(backbone, &grid))
        return false;
    if (grid.count == 1 && (grid.dimensions[0].wraps || grid.dimensions[0].size > MAX_LINE))
        lay_out_circle(drawing, backbone, grid.dimensions[0].coordinates, NULL);
    else
        lb_layout_grid(drawing, backbone, &grid);
    name_grid(drawing, &grid);
    lb_grid_free(&grid);
    return true;
}

static bool try_full_mesh(lb_drawing *drawing, const lb_backbone *backbone)
{
    if (backbone->count < 2 || 2 * backbone->edge_count != backbone->count * (backbone->count - 1))
        return false;
    lay_out_circle(drawing, backbone, NULL, NULL);
    snprintf(drawing->shape, sizeof drawing->shape, "full mesh of %zu", backbone->count);
    return true;
}

/* A small dragonfly may also be a ring or a mesh, and so the file's word counts. */
static uint32_t *declared_groups(const lb_backbone *backbone)
{
    const lb_shape *shape = &backbone->topology->shape;
    if (shape->kind != LB_SHAPE_DRAGONFLY || shape->routers < 2)
        return NULL;
    uint32_t *groups = lb_calloc(backbone->count, sizeof *groups);
    for (uint32_t v = 0; v < backbone->count; v++)
        groups[v] = v / shape->routers;
    return groups;
}

/* Takes over the groups, which may be NULL. */
static bool try_dragonfly(lb_drawing *drawing, const lb_backbone *backbone, uint32_t *groups)
{
    if (!groups)
        return false;
    lay_out_circle(drawing, backbone, groups, groups);
    snprintf(drawing->shape, sizeof drawing->shape, "dragonfly of %zu groups",
             drawing->outline_count);
    free(groups);
    return true;
}

static void lay_out_backbone(lb_drawing *drawing)
{
    lb_backbone backbone = lb_backbone_new(drawing->topology);
    if (!try_dragonfly(drawing, &backbone, declared_groups(&backbone)) &&
        !try_grid(drawing, &backbone) && !try_full_mesh(drawing, &backbone) &&
        !try_dragonfly(drawing, &backbone, lb_dragonfly_find(&backbone)) &&
        !lb_layout_rows(drawing, MAX_TIERS, MAX_SHARE_WITHIN_ROWS))
        lb_layout_stress(drawing, &backbone);
    lb_backbone_free(&backbone);
}

lb_drawing lb_topology_layout(const lb_topology *topology)
{
    lb_drawing drawing = lb_drawing_new(topology);
    if (!lb_layout_rows(&drawing, USUAL_TIERS, 0))
        lay_out_backbone(&drawing);
    if (topology->shape.kind == LB_SHAPE_LEAF_SPINE)
        snprintf(drawing.shape, sizeof drawing.shape, "%u × %u leaf-spine", topology->shape.leaves,
                 topology->shape.spines);
    lb_drawing_fan_out(&drawing);
    return drawing;
}
