/* The geometry of a topology's picture: a box for each node and a curve for each link. The layouts
 * fill it in, and topology_picture.c writes it as SVG. Lengths are in pixels, and y grows
 * downwards.
 */
#pragma once

#include <complex.h>

#include "topologies/model/topology.h"

#define LB_BOX_HEIGHT 22.0
#define LB_SMALL_BOX_PITCH 17.0 /* from one small box to the next, along their long sides */
#define LB_OUTLINE_POINTS 48

typedef double complex lb_vector;

typedef struct {
    lb_vector centre;
    double width, height; /* along its name, and across it */
    double angle;         /* in radians, clockwise */
    bool is_small;
    lb_vector outward; /* of length 1, away from a terminal's switch; or 0 */
} lb_node_box;

/* A straight line of 2 points, or a chain of cubic Bézier curves of 4, 7 or 10. */
typedef struct {
    size_t count;
    lb_vector points[10];
} lb_curve;

/* A polygon behind a pod or a group. */
typedef struct {
    size_t count;
    lb_vector points[LB_OUTLINE_POINTS];
} lb_outline;

typedef struct {
    const lb_topology *topology;
    lb_node_box *boxes; /* by node; without a width, the node is not drawn */
    lb_curve *curves;   /* by link; without points, the link is not drawn */
    bool *is_marked;    /* by link: it is of the class that `marked` names */
    const char *marked; /* such as "global"; or NULL */
    lb_outline *outlines;
    size_t outline_count;
    double host_row_width; /* 0 unless the hosts are in one row, with nothing below it */
    char shape[96];        /* such as "4 × 4 torus"; empty if there is nothing to say */
} lb_drawing;

lb_drawing lb_drawing_new(const lb_topology *topology);
void lb_drawing_free(lb_drawing *drawing);
void lb_drawing_add_outline(lb_drawing *drawing, const lb_outline *outline);

/* A level box at the origin that holds the node's name. Only hosts' boxes can be small. */
lb_node_box lb_box_for(const lb_topology *topology, uint32_t node, bool is_small);

/* Turns a box so that its name runs along that direction, and is not upside down. */
void lb_box_turn(lb_node_box *box, double angle);

/* Where a ray from the box's centre leaves it. */
lb_vector lb_box_edge(const lb_node_box *box, lb_vector direction);

/* Of the circle around it. */
double lb_box_radius(const lb_node_box *box);

static inline lb_vector lb_polar(double radius, double angle)
{
    return radius * cexp(I * angle);
}

static inline lb_curve lb_line(lb_vector from, lb_vector to)
{
    return (lb_curve){2, {from, to}};
}

/* The flattest curve between two nodes' centres that keeps clear of all other nodes, and bulges by
 * at least `min_bulge`. If there is none, it returns false with the curve that meets the fewest. */
bool lb_drawing_route(const lb_drawing *drawing, uint32_t from, uint32_t to, double min_bulge,
                      lb_curve *curve);

/* A curve between two hosts for what is not a link of the packet network, such as a circuit. It
 * goes around other nodes where it finds a way. */
lb_curve lb_drawing_arc(const lb_drawing *drawing, lb_host_pair hosts);

/* A layout gives parallel links the same curve. This bends them apart. */
void lb_drawing_fan_out(lb_drawing *drawing);

typedef struct {
    double left, top, right, bottom;
} lb_bounds;

lb_bounds lb_drawing_bounds(const lb_drawing *drawing);
void lb_bounds_add_curve(lb_bounds *bounds, const lb_curve *curve);
