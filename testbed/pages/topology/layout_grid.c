/* Meshes, tori and hypercubes. Each vertex has a tile, with its terminals below it on the right and
 * a lane for wrap-around links above it and on its left. The tiles at one crossing step up and to
 * the right by their whole size, so a row or column meets no tile of another plane. */
#include <math.h>
#include <sys/param.h>

#include "testbed/pages/topology/layouts.h"

enum {
    LANE = 9,   /* from a box to the wrap-around link that passes it */
    LOOP = 22,  /* how far such a link swings out at its ends */
    DROP = 16,  /* from a switch down to its terminals, at least */
    INSET = 12, /* from a column's links to the first terminal */
    SPACING = 30,
    LEVEL_TERMINALS = 2, /* up to which their names are written across */
};

typedef struct {
    double half_width; /* of the widest vertex */
    bool upright;      /* the terminals */
    double pitch, drop;
    lb_vector size; /* with the lanes */
} tile;

static tile measure_tile(const lb_backbone *backbone)
{
    tile each = {0};
    size_t terminals = 0;
    for (const lb_vertex *v = backbone->vertices; v < backbone->vertices + backbone->count; v++) {
        each.half_width =
            fmax(each.half_width, lb_box_for(backbone->topology, v->node, false).width / 2);
        terminals = MAX(terminals, v->terminal_count);
    }
    lb_node_box terminal = lb_box_for(backbone->topology, 0, true);
    each.upright = terminals > LEVEL_TERMINALS;
    each.pitch = each.upright ? LB_SMALL_BOX_PITCH : terminal.width + 3;
    each.drop = DROP + 1.5 * (double)terminals;
    double right = MAX(each.half_width, INSET + each.pitch * (double)terminals);
    double below = terminals ? each.drop + (each.upright ? terminal.width : terminal.height) : 0;
    each.size = each.half_width + right + 2 * LANE + I * (LB_BOX_HEIGHT + below + 2 * LANE);
    return each;
}

/* Its place on the diagonal. */
static uint32_t plane_of(const lb_grid_shape *grid, uint32_t vertex)
{
    uint32_t plane = 0;
    for (size_t d = grid->count; d-- > 2;)
        plane = plane * grid->dimensions[d].size + grid->dimensions[d].coordinates[vertex];
    return plane;
}

static void place_nodes(lb_drawing *drawing, const lb_backbone *backbone, const lb_grid_shape *grid,
                        const tile *each)
{
    double planes = 1;
    for (size_t d = 2; d < grid->count; d++)
        planes *= grid->dimensions[d].size;
    lb_vector step = conj(each->size) + (planes > 1 ? LANE - I * LANE : 0);
    lb_vector cell = planes * conj(step) + SPACING + I * SPACING;
    for (uint32_t v = 0; v < backbone->count; v++) {
        const lb_vertex *vertex = &backbone->vertices[v];
        lb_vector centre =
            creal(cell) * grid->dimensions[0].coordinates[v] + step * plane_of(grid, v);
        if (grid->count > 1)
            centre += I * cimag(cell) * grid->dimensions[1].coordinates[v];
        drawing->boxes[vertex->node] = lb_box_for(drawing->topology, vertex->node, false);
        drawing->boxes[vertex->node].centre = centre;
        for (size_t i = 0; i < vertex->terminal_count; i++) {
            lb_node_box *box = &drawing->boxes[vertex->terminals[i]];
            *box = lb_box_for(drawing->topology, vertex->terminals[i], true);
            box->outward = I;
            box->angle = each->upright ? -M_PI_2 : 0;
            box->centre = lb_box_edge(box, I) + centre + INSET + each->pitch * ((double)i + 0.5) +
                          I * (LB_BOX_HEIGHT / 2 + each->drop);
        }
    }
}

/* It leaves both boxes outwards, turns back, and runs along the lane that is `aside` from them. */
static lb_curve wrap_around(const lb_node_box *a, const lb_node_box *b, lb_vector aside)
{
    lb_vector out = (a->centre - b->centre) / cabs(a->centre - b->centre);
    lb_vector from = lb_box_edge(a, out);
    lb_vector to = lb_box_edge(b, -out);
    out *= LOOP;
    return (lb_curve){10,
                      {from, from + out, from + out + aside, from + aside, from + aside, to + aside,
                       to + aside, to - out + aside, to - out, to}};
}

static void draw_link(lb_drawing *drawing, const lb_backbone *backbone, const lb_grid_shape *grid,
                      const tile *each, size_t link)
{
    lb_edge edge = lb_backbone_edge(backbone, link);
    uint32_t from = backbone->vertices[edge.a].node;
    uint32_t to = backbone->vertices[edge.b].node;
    const lb_node_box *a = &drawing->boxes[from];
    const lb_node_box *b = &drawing->boxes[to];
    lb_curve *curve = &drawing->curves[link];
    if (edge.terminal != LB_NO_NODE) {
        *curve =
            lb_line(lb_box_edge(&drawing->boxes[edge.terminal], -I), lb_box_edge(a, I) + INSET);
        return;
    }
    const lb_dimension *along = grid->dimensions;
    while (along->coordinates[edge.a] == along->coordinates[edge.b])
        along++;
    drawing->is_marked[link] = along >= grid->dimensions + 2;
    double apart = drawing->is_marked[link]
                       ? fabs((double)plane_of(grid, edge.a) - plane_of(grid, edge.b))
                       : fabs((double)along->coordinates[edge.a] - along->coordinates[edge.b]);
    if (apart == 1)
        *curve = lb_line(a->centre, b->centre);
    else if (drawing->is_marked[link])
        lb_drawing_route(drawing, from, to,
                         12 + cabs(a->centre - b->centre) / (along == grid->dimensions + 2 ? 8 : 4),
                         curve);
    else
        *curve = wrap_around(a, b,
                             along == grid->dimensions ? -I * (LB_BOX_HEIGHT / 2 + LANE)
                                                       : -each->half_width - LANE);
}

void lb_layout_grid(lb_drawing *drawing, const lb_backbone *backbone, const lb_grid_shape *grid)
{
    tile each = measure_tile(backbone);
    place_nodes(drawing, backbone, grid, &each);
    for (size_t link = 0; link < drawing->topology->packet_link_count; link++)
        draw_link(drawing, backbone, grid, &each, link);
    if (grid->count > 2)
        drawing->marked = grid->count == 3 ? "third dimension" : "third and higher dimensions";
}
