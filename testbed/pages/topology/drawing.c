#include "testbed/pages/topology/drawing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

enum {
    STEPS = 16,    /* the straight pieces that stand for a Bézier curve */
    CLEARANCE = 4, /* between a link and a node that it passes */
    BULGES = 14,   /* how many are tried on each side */
    BULGE_STEP = 9,
    MAX_ARC_DEPTH = 110,
    NEIGHBOURING = 160, /* terminals up to this far apart are joined at their free ends */
    DIRECTIONS = 8,
    FAN_PITCH = 10, /* between the control points of parallel links, at most */
    FAN_WIDTH = 48,
};

typedef struct {
    size_t count;
    lb_vector points[3 * STEPS + 1];
} polyline;

static const lb_bounds empty = {INFINITY, INFINITY, -INFINITY, -INFINITY};

lb_drawing lb_drawing_new(const lb_topology *topology)
{
    return (lb_drawing){.topology = topology,
                        .boxes = lb_calloc(topology->node_count, sizeof(lb_node_box)),
                        .curves = lb_calloc(topology->link_count, sizeof(lb_curve)),
                        .is_marked = lb_calloc(topology->link_count, sizeof(bool))};
}

void lb_drawing_free(lb_drawing *drawing)
{
    free(drawing->boxes);
    free(drawing->curves);
    free(drawing->is_marked);
    free(drawing->outlines);
}

void lb_drawing_add_outline(lb_drawing *drawing, const lb_outline *outline)
{
    drawing->outlines = lb_grown(drawing->outlines, drawing->outline_count, sizeof *outline);
    drawing->outlines[drawing->outline_count++] = *outline;
}

lb_node_box lb_box_for(const lb_topology *topology, uint32_t node, bool is_small)
{
    if (is_small)
        return (lb_node_box){.width = 34, .height = 15, .is_small = true};
    double width = 8;
    for (const char *letter = topology->nodes[node].name; *letter; letter++)
        width += strchr("mw", *letter) ? 12 : 7.5;
    return (lb_node_box){.width = MAX(36, width), .height = LB_BOX_HEIGHT};
}

void lb_box_turn(lb_node_box *box, double angle)
{
    box->angle = remainder(angle, M_PI);
}

lb_vector lb_box_edge(const lb_node_box *box, lb_vector direction)
{
    lb_vector own = direction * lb_polar(1, -box->angle);
    return box->centre +
           direction / (2 * MAX(fabs(creal(own)) / box->width, fabs(cimag(own)) / box->height));
}

double lb_box_radius(const lb_node_box *box)
{
    return hypot(box->width, box->height) / 2;
}

static void flatten(const lb_curve *curve, polyline *flat)
{
    flat->points[0] = curve->points[0];
    flat->points[1] = curve->points[1];
    flat->count = curve->count > 2 ? 1 : curve->count;
    for (size_t first = 0; first + 3 < curve->count; first += 3)
        for (int step = 1; step <= STEPS; step++) {
            const lb_vector *p = &curve->points[first];
            double t = (double)step / STEPS;
            double s = 1 - t;
            flat->points[flat->count++] =
                s * s * s * p[0] + 3 * s * t * (s * p[1] + t * p[2]) + t * t * t * p[3];
        }
}

static void add_points(lb_bounds *bounds, const lb_vector *points, size_t count)
{
    for (const lb_vector *at = points; at < points + count; at++)
        *bounds = (lb_bounds){MIN(bounds->left, creal(*at)), MIN(bounds->top, cimag(*at)),
                              MAX(bounds->right, creal(*at)), MAX(bounds->bottom, cimag(*at))};
}

void lb_bounds_add_curve(lb_bounds *bounds, const lb_curve *curve)
{
    polyline flat;
    flatten(curve, &flat);
    add_points(bounds, flat.points, flat.count);
}

lb_bounds lb_drawing_bounds(const lb_drawing *drawing)
{
    lb_bounds bounds = empty;
    for (size_t node = 0; node < drawing->topology->node_count; node++) {
        const lb_node_box *box = &drawing->boxes[node];
        lb_vector rising = (box->width - I * box->height) * lb_polar(0.5, box->angle);
        lb_vector falling = (box->width + I * box->height) * lb_polar(0.5, box->angle);
        lb_vector corners[] = {box->centre + rising, box->centre - rising, box->centre + falling,
                               box->centre - falling};
        add_points(&bounds, corners, box->width > 0 ? LB_COUNT(corners) : 0);
    }
    for (size_t link = 0; link < drawing->topology->link_count; link++)
        lb_bounds_add_curve(&bounds, &drawing->curves[link]);
    for (size_t i = 0; i < drawing->outline_count; i++)
        add_points(&bounds, drawing->outlines[i].points, drawing->outlines[i].count);
    if (drawing->host_row_width > 0) {
        bounds.left = MIN(bounds.left, 0);
        bounds.right = MAX(bounds.right, drawing->host_row_width);
    }
    return bounds;
}

/* A segment misses a box if one of the box's axes, or the segment's normal, separates them. */
static bool meets(const polyline *flat, const lb_node_box *box)
{
    lb_vector turn = lb_polar(1, -box->angle);
    double x = box->width / 2 + CLEARANCE;
    double y = box->height / 2 + CLEARANCE;
    for (const lb_vector *at = flat->points; at + 1 < flat->points + flat->count; at++) {
        lb_vector middle = ((at[0] + at[1]) / 2 - box->centre) * turn;
        lb_vector half = (at[1] - at[0]) / 2 * turn;
        double dx = fabs(creal(half));
        double dy = fabs(cimag(half));
        if (fabs(creal(middle)) < x + dx && fabs(cimag(middle)) < y + dy &&
            fabs(cimag(middle * conj(half))) < x * dy + y * dx)
            return true;
    }
    return false;
}

/* It stops counting at `enough`. */
static size_t count_met(const lb_drawing *drawing, const lb_curve *curve, uint32_t from,
                        uint32_t to, size_t enough)
{
    polyline flat;
    lb_bounds near = empty;
    flatten(curve, &flat);
    add_points(&near, flat.points, flat.count);
    size_t count = 0;
    for (uint32_t node = 0; node < drawing->topology->node_count && count < enough; node++) {
        const lb_node_box *box = &drawing->boxes[node];
        double x = creal(box->centre);
        double y = cimag(box->centre);
        count += node != from && node != to && box->width > 0 && x + box->width > near.left &&
                 x - box->width < near.right && y + box->width > near.top &&
                 y - box->width < near.bottom && meets(&flat, box);
    }
    return count;
}

bool lb_drawing_route(const lb_drawing *drawing, uint32_t from, uint32_t to, double min_bulge,
                      lb_curve *curve)
{
    lb_vector a = drawing->boxes[from].centre;
    lb_vector b = drawing->boxes[to].centre;
    /* The curve must not depend on which end the file names first. */
    if (creal(a) > creal(b) || (creal(a) == creal(b) && cimag(a) > cimag(b)))
        return lb_drawing_route(drawing, to, from, min_bulge, curve);
    lb_vector along = b - a;
    size_t fewest = SIZE_MAX;
    for (int step = 0; step < BULGES && fewest > 0; step++)
        for (int variant = 0; variant < 4 && fewest > 0; variant++) {
            double bulge = min_bulge + step * BULGE_STEP;
            lb_vector aside = along / cabs(along) * (variant % 2 ? I : -I) * bulge * 4 / 3;
            lb_vector inset = along * (variant < 2 ? 0.3 : 0.05);
            lb_curve tried = bulge > 0 ? (lb_curve){4, {a, a + inset + aside, b - inset + aside, b}}
                                       : lb_line(a, b);
            size_t met = count_met(drawing, &tried, from, to, fewest);
            if (met < fewest) {
                fewest = met;
                *curve = tried;
            }
        }
    return fewest == 0;
}

static void bend(lb_curve *curve, double aside)
{
    lb_vector from = curve->points[0];
    lb_vector along = curve->points[curve->count - 1] - from;
    if (curve->count == 2)
        *curve = (lb_curve){4, {from, from + along / 4, from + 3 * along / 4, from + along}};
    for (size_t i = 1; i + 1 < curve->count; i++)
        curve->points[i] += I * along / cabs(along) * aside;
}

void lb_drawing_fan_out(lb_drawing *drawing)
{
    const lb_link *links = drawing->topology->links;
    for (size_t link = 0; link < drawing->topology->link_count; link++) {
        double before = 0;
        double others = 0;
        for (size_t other = 0; other < drawing->topology->link_count; other++) {
            bool is_parallel = other != link && links[other].lower.node == links[link].lower.node &&
                               links[other].upper.node == links[link].upper.node;
            before += is_parallel && other < link;
            others += is_parallel;
        }
        if (others > 0 && drawing->curves[link].count > 0)
            bend(&drawing->curves[link],
                 (before - others / 2) * fmin(FAN_PITCH, FAN_WIDTH / others));
    }
}

/* It leaves each box in the direction given, and the harder the longer that is. */
static lb_curve swing(const lb_node_box *a, lb_vector from_a, const lb_node_box *b,
                      lb_vector from_b)
{
    lb_vector from = lb_box_edge(a, from_a);
    lb_vector to = lb_box_edge(b, from_b);
    return (lb_curve){4, {from, from + from_a, to + from_b, to}};
}

static lb_curve arc_among_nodes(const lb_drawing *drawing, lb_host_pair hosts)
{
    const lb_node_box *a = &drawing->boxes[hosts.a];
    const lb_node_box *b = &drawing->boxes[hosts.b];
    double apart = cabs(a->centre - b->centre);
    lb_curve curve;
    if (a->outward != 0 && b->outward != 0 && apart < NEIGHBOURING) {
        double depth = 2 * BULGE_STEP + apart / 8;
        curve = swing(a, a->outward * depth, b, b->outward * depth);
        if (!count_met(drawing, &curve, hosts.a, hosts.b, 1))
            return curve;
    }
    if (lb_drawing_route(drawing, hosts.a, hosts.b, 2 * BULGE_STEP, &curve))
        return curve;
    for (int depth = 40; depth <= 160; depth *= 2)
        for (int i = 0; i < DIRECTIONS; i++)
            for (int j = 0; j < DIRECTIONS; j++) {
                lb_curve tried = swing(a, lb_polar(depth, 2 * M_PI * i / DIRECTIONS), b,
                                       lb_polar(depth, 2 * M_PI * j / DIRECTIONS));
                if (!count_met(drawing, &tried, hosts.a, hosts.b, 1))
                    return tried;
            }
    return curve;
}

lb_curve lb_drawing_arc(const lb_drawing *drawing, lb_host_pair hosts)
{
    if (drawing->host_row_width == 0)
        return arc_among_nodes(drawing, hosts);
    lb_vector a = lb_box_edge(&drawing->boxes[hosts.a], I);
    lb_vector b = lb_box_edge(&drawing->boxes[hosts.b], I);
    double depth = 12 + (MAX_ARC_DEPTH - 12) * sqrt(cabs(b - a) / drawing->host_row_width);
    return (lb_curve){4, {a, a + I * depth * 4 / 3, b + I * depth * 4 / 3, b}};
}
