/* Rings, dragonflies, and graphs that are too tangled for the plane. No node is inside the circle,
 * so no link there can meet one. A group's local links keep to a band along the circle, and global
 * links go through that band to cross the middle. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/pages/topology/layouts.h"

enum {
    LEVEL_NAMES = 24, /* around the circle; more than these are written along its radii */
    MIN_RADIUS = 70,
    RISE = 22, /* from a switch out to its terminals, at least */
    GROUP_GAP = 26,
    BAND_STEP = 14, /* between local links of different lengths */
    PADDING = 7,
};

typedef struct {
    lb_drawing *drawing;
    const lb_backbone *backbone;
    const uint32_t *order, *groups;
    bool is_ring, is_radial;
    double pitch, depth; /* what a vertex needs along the circle, and across it */
    double terminal_pitch, terminal_depth;
    double *angles, *sectors; /* by vertex: its middle, and the angle that it has to itself */
    size_t *places;           /* by vertex: its index in `order` */
    double inner, outer;      /* the radii at which the vertices and the terminals begin */
    size_t longest_local;     /* in places */
    double band;
} circle;

static void measure_nodes(circle *on)
{
    const lb_backbone *backbone = on->backbone;
    const lb_topology *topology = backbone->topology;
    on->is_radial = MAX(backbone->count, topology->host_count) > LEVEL_NAMES;
    on->is_ring = !on->groups;
    for (size_t link = 0; link < topology->packet_link_count; link++) {
        lb_edge edge = lb_backbone_edge(backbone, link);
        size_t apart = (size_t)labs((long)on->places[edge.a] - (long)on->places[edge.b]);
        on->is_ring &= apart <= 1 || apart == backbone->count - 1;
        if (on->groups && on->groups[edge.a] == on->groups[edge.b])
            on->longest_local = MAX(on->longest_local, apart);
        if (edge.terminal != LB_NO_NODE) {
            lb_node_box box = lb_box_for(topology, edge.terminal, true);
            on->terminal_depth = on->is_radial ? box.width : 2 * lb_box_radius(&box);
            on->terminal_pitch = on->is_radial ? LB_SMALL_BOX_PITCH : on->terminal_depth + 3;
        }
    }
    for (size_t v = 0; v < backbone->count; v++) {
        lb_node_box box = lb_box_for(topology, backbone->vertices[v].node, false);
        on->depth = fmax(on->depth, on->is_radial ? box.width : 2 * lb_box_radius(&box));
    }
    on->pitch = (on->is_radial ? LB_BOX_HEIGHT : on->depth) + (on->is_ring ? 12 : 6);
}

static bool ends_group(const circle *on, size_t place)
{
    return on->groups && (place + 1 == on->backbone->count ||
                          on->groups[on->order[place]] != on->groups[on->order[place + 1]]);
}

/* Shares out the angles, and finds the least circles that hold everything. A switch must lie inside
 * the chord of its terminals, or its links to the outer ones would cut through the others. */
static void size_circle(circle *on)
{
    const lb_backbone *backbone = on->backbone;
    double length = 0;
    double widest_fan = 0;
    for (size_t place = 0; place < backbone->count; place++) {
        uint32_t v = on->order[place];
        double fan = on->terminal_pitch * (double)backbone->vertices[v].terminal_count;
        widest_fan = MAX(widest_fan, fan);
        on->sectors[v] = MAX(on->pitch, fan + PADDING);
        on->angles[v] = length + on->sectors[v] / 2;
        length += on->sectors[v] + (ends_group(on, place) ? GROUP_GAP : 0);
    }
    double first = on->angles[on->order[0]];
    double min_inner =
        MIN_RADIUS + (on->is_ring ? 0 : 3 * sqrt(20.0 * (double)backbone->edge_count));
    for (size_t v = 0; v < backbone->count; v++) {
        on->angles[v] = (on->angles[v] - first) * 2 * M_PI / length - M_PI_2;
        on->sectors[v] *= 2 * M_PI / length;
        min_inner = fmax(min_inner, on->pitch / on->sectors[v]);
    }
    on->outer = length / (2 * M_PI);
    do {
        on->outer += 2;
        on->inner = on->outer * cos(widest_fan / 2 / on->outer) - RISE - widest_fan / 8 - on->depth;
    } while (on->inner < min_inner);
    on->band = MIN(0.45 * on->inner, BAND_STEP * ((double)on->longest_local + 1));
}

static void place(const circle *on, uint32_t node, bool is_terminal, double angle)
{
    lb_node_box *box = &on->drawing->boxes[node];
    *box = lb_box_for(on->drawing->topology, node, is_terminal);
    box->centre = lb_polar(
        is_terminal ? on->outer + on->terminal_depth / 2 : on->inner + on->depth / 2, angle);
    box->outward = lb_polar(is_terminal, angle);
    if (on->is_radial) {
        box->width = is_terminal ? box->width : on->depth;
        lb_box_turn(box, angle);
    }
}

static lb_curve local_link(const circle *on, lb_vector from, lb_vector to, lb_edge edge)
{
    double apart = fabs((double)on->places[edge.a] - (double)on->places[edge.b]);
    double depth = on->band * (apart + 0.5) / ((double)on->longest_local + 1);
    double half = (on->angles[edge.b] - on->angles[edge.a]) / 2;
    lb_vector middle = lb_polar(on->inner - depth, on->angles[edge.a] + half);
    lb_vector handle = middle * I * half * 0.5;
    double bend = on->inner - 0.6 * depth;
    return (lb_curve){7,
                      {from, lb_polar(bend, on->angles[edge.a] + half / 6), middle - handle, middle,
                       middle + handle, lb_polar(bend, on->angles[edge.b] - half / 6), to}};
}

/* Where a global link leaves the band. Those of one vertex fan out towards their other ends. */
static lb_vector leave_band(const circle *on, uint32_t v, uint32_t towards)
{
    double turn = fmod(on->angles[towards] - on->angles[v] + 2 * M_PI, 2 * M_PI) / (2 * M_PI);
    return lb_polar(on->inner - on->band - PADDING, on->angles[v] + on->sectors[v] * (0.5 - turn));
}

/* Short chords bend inwards, to stand clear of the circle. Long ones are nearly straight. */
static lb_curve chord(lb_vector from, lb_vector to)
{
    double length = cabs(to - from);
    double radius = (cabs(from) + cabs(to)) / 2;
    double pull = (12 + length * 0.3 * (1 - length / (2.4 * radius))) / radius;
    return (lb_curve){
        4, {from, (from + (to - from) / 6) * (1 - pull), (to + (from - to) / 6) * (1 - pull), to}};
}

static lb_curve join(const circle *on, lb_edge edge)
{
    const lb_node_box *a = &on->drawing->boxes[on->backbone->vertices[edge.a].node];
    const lb_node_box *b = &on->drawing->boxes[on->backbone->vertices[edge.b].node];
    if (edge.terminal != LB_NO_NODE) {
        const lb_node_box *host = &on->drawing->boxes[edge.terminal];
        return lb_line(lb_box_edge(host, -host->centre), lb_box_edge(a, a->centre));
    }
    if (on->is_ring)
        return lb_line(a->centre, b->centre);
    lb_vector from = lb_box_edge(a, -a->centre);
    lb_vector to = lb_box_edge(b, -b->centre);
    if (!on->groups)
        return chord(from, to);
    if (on->groups[edge.a] == on->groups[edge.b])
        return local_link(on, from, to, edge);
    lb_curve middle = chord(leave_band(on, edge.a, edge.b), leave_band(on, edge.b, edge.a));
    const lb_vector *p = middle.points;
    return (lb_curve){10, {from, from, p[0], p[0], p[1], p[2], p[3], p[3], to, to}};
}

static void outline_group(const circle *on, uint32_t first, uint32_t last)
{
    double from = on->angles[first] - on->sectors[first] / 2;
    double to = on->angles[last] + on->sectors[last] / 2;
    double outer = on->terminal_depth > 0 ? on->outer + on->terminal_depth : on->inner + on->depth;
    lb_outline outline = {.count = LB_OUTLINE_POINTS};
    size_t side = LB_OUTLINE_POINTS / 2;
    for (size_t i = 0; i < side; i++) {
        double angle = from + (to - from) * (double)i / (double)(side - 1);
        outline.points[i] = lb_polar(outer + PADDING, angle);
        outline.points[LB_OUTLINE_POINTS - 1 - i] = lb_polar(on->inner - on->band - PADDING, angle);
    }
    lb_drawing_add_outline(on->drawing, &outline);
}

void lb_layout_circle(lb_drawing *drawing, const lb_backbone *backbone, const uint32_t *order,
                      const uint32_t *groups)
{
    circle on = {drawing,
                 backbone,
                 order,
                 groups,
                 .angles = lb_calloc(backbone->count, sizeof(double)),
                 .sectors = lb_calloc(backbone->count, sizeof(double)),
                 .places = lb_calloc(backbone->count, sizeof(size_t))};
    for (size_t i = 0; i < backbone->count; i++)
        on.places[order[i]] = i;
    measure_nodes(&on);
    size_circle(&on);
    for (size_t i = 0, first = 0; i < backbone->count; i++) {
        const lb_vertex *vertex = &backbone->vertices[order[i]];
        place(&on, vertex->node, false, on.angles[order[i]]);
        for (size_t t = 0; t < vertex->terminal_count; t++)
            place(&on, vertex->terminals[t], true,
                  on.angles[order[i]] + ((double)t + 0.5 - (double)vertex->terminal_count / 2) *
                                            on.terminal_pitch / on.outer);
        if (ends_group(&on, i)) {
            outline_group(&on, order[first], order[i]);
            first = i + 1;
        }
    }
    for (size_t link = 0; link < drawing->topology->packet_link_count; link++) {
        lb_edge edge = lb_backbone_edge(backbone, link);
        drawing->curves[link] = join(&on, edge);
        drawing->is_marked[link] = groups && groups[edge.a] != groups[edge.b];
    }
    drawing->marked = groups ? "global" : NULL;
    free(on.angles);
    free(on.sectors);
    free(on.places);
}
