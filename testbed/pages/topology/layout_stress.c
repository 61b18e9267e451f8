/* Any graph. It minimises stress, the squared error of the picture's distances against the graph's,
 * by stochastic gradient descent with a fixed seed. Terminals fan out in the widest gap between
 * their switch's links, and links bend around the nodes in their way. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/pages/topology/layouts.h"

#define MIN_DISTANCE 0.7 /* between vertices, in lengths of a link */
#define GROWTH 1.25      /* of the picture, when a link finds no way */

enum {
    ROUNDS = 30,
    SPREADING_ROUNDS = 12,
    ATTEMPTS = 4,
    MIN_LINK = 80,
    MAX_SIDE = 4000,
    MAX_MEAN_DEGREE = 5,
    LEVEL_TERMINALS = 3, /* up to which their names are written across */
    RISE = 14,           /* from a switch to its terminals, at least */
    SPACING = 18,
};

typedef struct {
    uint16_t a, b;
} pair;

static double distance(lb_vector between)
{
    return sqrt(creal(between) * creal(between) + cimag(between) * cimag(between)) + 1e-9;
}

/* Moves two points that share of the way to being `wanted` apart. */
static void relax(lb_vector *a, lb_vector *b, double wanted, double share)
{
    lb_vector move = (*a - *b) * (share / 2 * (1 - wanted / distance(*a - *b)));
    *a -= move;
    *b += move;
}

static lb_vector *minimise_stress(const lb_backbone *backbone, const uint32_t *order)
{
    unsigned short seed[3] = {1, 2, 3};
    lb_vector *points = lb_calloc(backbone->count, sizeof *points);
    pair *pairs = lb_calloc(backbone->count * backbone->count / 2 + 1, sizeof *pairs);
    size_t count = 0;
    double diameter = 1;
    for (size_t i = 0; i < backbone->count; i++) {
        points[order[i]] = erand48(seed);
        points[order[i]] += I * erand48(seed);
        for (size_t j = 0; j < i; j++, count++) {
            size_t place = (size_t)nrand48(seed) % (count + 1);
            pairs[count] = pairs[place];
            pairs[place] = (pair){(uint16_t)order[i], (uint16_t)order[j]};
            diameter = fmax(diameter, lb_backbone_distance(backbone, order[i], order[j]));
        }
    }
    for (int round = 0; round < ROUNDS; round++) {
        double rate =
            diameter * diameter * pow(0.03 / (diameter * diameter), round / (ROUNDS - 1.0));
        for (const pair *p = pairs; p < pairs + count; p++) {
            double wanted = lb_backbone_distance(backbone, p->a, p->b);
            relax(&points[p->a], &points[p->b], wanted, MIN(1, rate / (wanted * wanted)));
        }
    }
    for (int round = 0; round < SPREADING_ROUNDS; round++)
        for (const pair *p = pairs; p < pairs + count; p++)
            if (distance(points[p->a] - points[p->b]) < MIN_DISTANCE)
                relax(&points[p->a], &points[p->b], MIN_DISTANCE, 1);
    free(pairs);
    return points;
}

/* Centres the points, and turns them so that they stretch from left to right. */
static void straighten(lb_vector *points, const uint32_t *order, size_t count)
{
    lb_vector centre = 0;
    lb_vector moment = 0;
    for (size_t i = 0; i < count; i++)
        centre += points[order[i]] / (double)count;
    for (size_t i = 0; i < count; i++)
        moment += (points[order[i]] - centre) * (points[order[i]] - centre);
    for (size_t i = 0; i < count; i++)
        points[i] = (points[i] - centre) * lb_polar(1, -carg(moment) / 2);
}

/* Returns the widest angle between the vertex's links, and gives its middle. */
static double widest_gap(const lb_vertex *vertex, lb_vector at, const lb_vector *points,
                         double *middle)
{
    double widest = vertex->degree ? 0 : 2 * M_PI;
    for (size_t i = 0; i < vertex->degree; i++) {
        double from = carg(points[vertex->neighbours[i]] - at);
        double gap = 2 * M_PI;
        for (size_t j = 0; j < vertex->degree; j++)
            if (j != i)
                gap = fmin(gap, fmod(carg(points[vertex->neighbours[j]] - at) - from + 2 * M_PI,
                                     2 * M_PI));
        if (gap > widest) {
            widest = gap;
            *middle = from + gap / 2;
        }
    }
    return widest;
}

/* Places a vertex's terminals as if it were at the origin. */
static void place_fan(lb_drawing *drawing, const lb_vertex *vertex, lb_vector at,
                      const lb_vector *points)
{
    drawing->boxes[vertex->node] = lb_box_for(drawing->topology, vertex->node, false);
    double radius = lb_box_radius(&drawing->boxes[vertex->node]);
    if (vertex->terminal_count == 0)
        return;
    lb_node_box box = lb_box_for(drawing->topology, vertex->terminals[0], true);
    double count = (double)vertex->terminal_count;
    bool is_radial = count > LEVEL_TERMINALS;
    double pitch = is_radial ? LB_SMALL_BOX_PITCH : 2 * lb_box_radius(&box);
    double middle = 0;
    double gap = widest_gap(vertex, at, points, &middle);
    radius = MAX(radius + RISE, count * pitch / (0.8 * gap));
    for (size_t i = 0; i < vertex->terminal_count; i++) {
        double angle = middle + ((double)i + 0.5 - count / 2) * pitch / radius;
        box.centre = lb_polar(radius + box.width / 2, angle);
        box.outward = lb_polar(1, angle);
        lb_box_turn(&box, is_radial ? angle : 0);
        drawing->boxes[vertex->terminals[i]] = box;
    }
}

/* The pixels for a link's length above which no two nodes of different fans touch. */
static double least_scale(const lb_drawing *drawing, const lb_backbone *backbone,
                          const lb_vector *points)
{
    double scale = MIN_LINK;
    const lb_node_box *boxes = drawing->boxes;
    for (size_t a = 0; a < drawing->topology->node_count; a++)
        for (size_t b = 0; b < a && boxes[a].width > 0; b++) {
            if (boxes[b].width == 0 || backbone->vertex_of[a] == backbone->vertex_of[b])
                continue;
            lb_vector apart = points[backbone->vertex_of[a]] - points[backbone->vertex_of[b]];
            double length = distance(apart);
            lb_vector offset = (boxes[a].centre - boxes[b].centre) * conj(apart) / length;
            double room = (boxes[a].width + boxes[b].width) / 2 + SPACING;
            double along = room * room - cimag(offset) * cimag(offset);
            if (along > 0)
                scale = fmax(scale, (sqrt(along) - creal(offset)) / length);
        }
    return scale;
}

static bool draw_at(lb_drawing *drawing, const lb_backbone *backbone, const lb_vector *points,
                    double scale)
{
    const lb_topology *topology = drawing->topology;
    bool clear = true;
    for (size_t v = 0; v < backbone->count; v++) {
        const lb_vertex *vertex = &backbone->vertices[v];
        place_fan(drawing, vertex, points[v], points);
        drawing->boxes[vertex->node].centre = scale * points[v];
        for (size_t i = 0; i < vertex->terminal_count; i++)
            drawing->boxes[vertex->terminals[i]].centre += scale * points[v];
        clear &= scale * cabs(points[v]) < MAX_SIDE / 2.0;
    }
    for (size_t link = 0; link < topology->packet_link_count && clear; link++)
        clear = lb_drawing_route(drawing, topology->links[link].lower.node,
                                 topology->links[link].upper.node, 0, &drawing->curves[link]);
    return clear;
}

void lb_layout_stress(lb_drawing *drawing, const lb_backbone *backbone)
{
    uint32_t *order = lb_backbone_canonical_order(backbone);
    lb_vector *points = minimise_stress(backbone, order);
    straighten(points, order, backbone->count);
    for (size_t v = 0; v < backbone->count; v++)
        place_fan(drawing, &backbone->vertices[v], points[v], points);
    double scale = least_scale(drawing, backbone, points);
    bool is_sparse = 2 * backbone->edge_count <= MAX_MEAN_DEGREE * backbone->count;
    bool drawn = false;
    for (int attempt = 0; attempt < ATTEMPTS && is_sparse && !drawn; attempt++)
        drawn = draw_at(drawing, backbone, points, scale * pow(GROWTH, attempt));
    if (!drawn) {
        double *angles = lb_calloc(backbone->count, sizeof *angles);
        for (size_t v = 0; v < backbone->count; v++)
            angles[v] = carg(points[v]);
        lb_sort_by_keys(order, backbone->count, angles);
        lb_layout_circle(drawing, backbone, order, NULL);
        free(angles);
    }
    free(points);
    free(order);
}
