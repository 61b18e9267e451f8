/* Trees, leaf-spines and fat trees. A pod is a part that stays connected without the top row. Each
 * has a stretch of the width to itself, and so do the smaller such parts within it. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/pages/topology/layouts.h"

enum {
    LEVEL = 80,      /* from one row to the next, at least */
    MAX_LEVEL = 420, /* it grows with the width that links cross, to keep them apart */
    NAMED = 16,      /* hosts up to which names are written across */
    HOST_PITCH = 48,
    SWITCH_PITCH = 60,
    TREE_SWITCH_PITCH = 76, /* with room for the load that a run's page writes beside each */
    POD_GAP = 14,
    POD_PADDING = 8,
};

typedef struct {
    lb_drawing *drawing;
    const lb_topology *topology;
    unsigned *rows; /* by node; UINT_MAX outside the packet network */
    unsigned top;
    uint32_t *order; /* all nodes, such that each row's are from left to right */
    uint32_t *pods;  /* by node below the top row: the first host of its pod */
} tiers;

static void find_rows(tiers *of)
{
    const lb_topology *topology = of->topology;
    for (size_t node = topology->host_count; node < topology->node_count; node++)
        of->rows[node] = UINT_MAX;
    for (unsigned row = 0; row <= of->top; row++)
        for (uint32_t directed = 0; directed < 2 * topology->packet_link_count; directed++) {
            unsigned *above = &of->rows[lb_directed_link_source(topology, directed ^ 1)->node];
            if (of->rows[lb_directed_link_source(topology, directed)->node] == row &&
                *above == UINT_MAX)
                of->top = *above = row + 1;
        }
}

static bool fits(const tiers *of, unsigned max_rows, double max_share_within_rows)
{
    double within = 0;
    double uplinks = 0;
    for (size_t i = 0; i < of->topology->packet_link_count; i++) {
        const lb_link *link = &of->topology->links[i];
        within += of->rows[link->lower.node] == of->rows[link->upper.node];
        uplinks += link->kind == LB_LINK_UPLINK;
    }
    return of->topology->is_tree ||
           (of->top > 0 && of->top <= max_rows && within <= max_share_within_rows * uplinks);
}

/* Gives each node the first node of its component, in the network of those rows alone. */
static uint32_t *find_components(const tiers *of, unsigned lowest, unsigned highest)
{
    uint32_t *sets = lb_sets_new(of->topology->node_count);
    for (size_t i = 0; i < of->topology->packet_link_count; i++) {
        uint32_t a = of->topology->links[i].lower.node;
        uint32_t b = of->topology->links[i].upper.node;
        if (MIN(of->rows[a], of->rows[b]) >= lowest && MAX(of->rows[a], of->rows[b]) <= highest)
            lb_sets_unite(sets, a, b);
    }
    for (uint32_t node = 0; node < of->topology->node_count; node++)
        sets[node] = lb_sets_find(sets, node);
    return sets;
}

static void gather_components(uint32_t *nodes, size_t count, const tiers *of, unsigned lowest,
                              unsigned highest)
{
    uint32_t *components = find_components(of, lowest, highest);
    double *keys = lb_calloc(of->topology->node_count, sizeof *keys);
    for (size_t node = 0; node < of->topology->node_count; node++)
        keys[node] = components[node];
    lb_sort_by_keys(nodes, count, keys);
    free(keys);
    free(components);
}

/* To keep links from crossing, switches follow the mean place of their neighbours in the row below.
 * Those that tie follow the planes that they belong to above, and so do alike in every pod. */
static void order_nodes(tiers *of)
{
    const lb_topology *topology = of->topology;
    size_t count = topology->node_count;
    double *places = lb_calloc(count, sizeof *places);
    double *means = lb_calloc(count, sizeof *means);
    double *links = lb_calloc(count, sizeof *links);
    for (size_t node = 0; node < count; node++)
        places[node] = of->rows[node];
    lb_sort_by_keys(of->order, count, places);
    for (unsigned row = 1; row <= of->top; row++)
        gather_components(of->order, topology->host_count, of, 0, row);
    for (size_t row = 1, below = 0, first = topology->host_count; row <= of->top; row++) {
        for (; below < first; below++)
            places[of->order[below]] = (double)below;
        for (uint32_t directed = 0; directed < 2 * topology->packet_link_count; directed++) {
            uint32_t from = lb_directed_link_source(topology, directed)->node;
            uint32_t to = lb_directed_link_source(topology, directed ^ 1)->node;
            if (of->rows[from] == row - 1 && of->rows[to] == row) {
                means[to] += places[from];
                links[to]++;
            }
        }
        size_t end = first;
        for (; end < count && of->rows[of->order[end]] == row; end++)
            means[of->order[end]] /= links[of->order[end]];
        gather_components(of->order + first, end - first, of, (unsigned)row, of->top);
        lb_sort_by_keys(of->order + first, end - first, means);
        first = end;
    }
    free(places);
    free(means);
    free(links);
}

/* A `pod` of LB_NO_NODE stands for all. */
static bool is_in(const tiers *of, uint32_t node, unsigned row, uint32_t pod)
{
    return of->rows[node] == row && (pod == LB_NO_NODE || of->pods[node] == pod);
}

static double row_width(const tiers *of, unsigned row, uint32_t pod)
{
    double count = 0;
    double pitch = row > 0 ? (of->topology->is_tree ? TREE_SWITCH_PITCH : SWITCH_PITCH)
                   : of->drawing->boxes[0].is_small ? LB_SMALL_BOX_PITCH
                                                    : HOST_PITCH;
    for (uint32_t node = 0; node < of->topology->node_count; node++) {
        count += is_in(of, node, row, pod);
        if (row > 0 && of->rows[node] == row)
            pitch = MAX(pitch, of->drawing->boxes[node].width + 8);
    }
    return count * pitch;
}

static void spread_row(const tiers *of, unsigned row, uint32_t pod, double left, double width)
{
    double count = 0;
    double place = 0;
    for (uint32_t node = 0; node < of->topology->node_count; node++)
        count += is_in(of, node, row, pod);
    for (size_t i = 0; i < of->topology->node_count; i++)
        if (is_in(of, of->order[i], row, pod))
            of->drawing->boxes[of->order[i]].centre = left + width * (place++ + 0.5) / count;
}

/* Widens each by that factor, and returns the width of the whole. */
static double place_pods(const tiers *of, double stretch, bool outlined)
{
    double left = 0;
    for (size_t i = 0; i < of->topology->host_count; i++) {
        uint32_t pod = of->pods[of->order[i]];
        if (i > 0 && pod == of->pods[of->order[i - 1]])
            continue;
        double width = 0;
        for (unsigned row = 0; row < of->top; row++)
            width = fmax(width, stretch * row_width(of, row, pod));
        left += i > 0 ? POD_GAP : 0;
        for (unsigned row = 0; row < of->top; row++)
            spread_row(of, row, pod, left, width);
        double right = left + width;
        if (outlined)
            lb_drawing_add_outline(of->drawing,
                                   &(lb_outline){4, {left - 3, right + 3, right + 3, left - 3}});
        left = right;
    }
    return left;
}

/* Lifts each row above the one below, and stretches the pods' outlines over their rows. */
static void lift_rows(const tiers *of)
{
    const lb_topology *topology = of->topology;
    lb_node_box *boxes = of->drawing->boxes;
    double y = 0;
    for (unsigned row = 1; row <= of->top; row++) {
        for (size_t i = 0; i < of->drawing->outline_count && row == of->top; i++) {
            lb_vector *corners = of->drawing->outlines[i].points;
            for (int corner = 0; corner < 4; corner++)
                corners[corner] += I * (corner < 2 ? y - LB_BOX_HEIGHT / 2 - POD_PADDING
                                                   : cimag(lb_box_edge(boxes, I)) + POD_PADDING);
        }
        double reach = 0;
        for (size_t i = 0; i < topology->packet_link_count && !topology->is_tree; i++) {
            uint32_t a = topology->links[i].lower.node;
            uint32_t b = topology->links[i].upper.node;
            if (MAX(of->rows[a], of->rows[b]) == row)
                reach = MAX(reach, fabs(creal(boxes[a].centre - boxes[b].centre)));
        }
        y -= MIN(LEVEL + (reach > LEVEL ? reach / 6 : 0), MAX_LEVEL);
        for (size_t node = 0; node < topology->node_count; node++)
            if (of->rows[node] == row)
                boxes[node].centre += I * y;
    }
}

static lb_curve join(const tiers *of, const lb_link *link)
{
    bool rises = of->rows[link->lower.node] <= of->rows[link->upper.node];
    const lb_node_box *lower = &of->drawing->boxes[(rises ? link->lower : link->upper).node];
    const lb_node_box *upper = &of->drawing->boxes[(rises ? link->upper : link->lower).node];
    if (link->kind == LB_LINK_DIRECT)
        return lb_drawing_arc(of->drawing, (lb_host_pair){link->lower.node, link->upper.node});
    lb_vector from = lb_box_edge(lower, -I);
    if (of->topology->is_tree)
        return lb_line(link->kind == LB_LINK_HOST ? from : lower->centre, upper->centre);
    if (of->rows[link->lower.node] != of->rows[link->upper.node])
        return lb_line(from, lb_box_edge(upper, I));
    lb_vector to = lb_box_edge(upper, -I);
    lb_vector up = -I * MIN(12 + 2 * sqrt(cabs(to - from)), LEVEL - 16);
    return (lb_curve){4, {from, from + up, to + up, to}};
}

static void place_nodes(const tiers *of)
{
    const lb_topology *topology = of->topology;
    lb_drawing *drawing = of->drawing;
    size_t pod_count = 0;
    size_t node_count = 0;
    for (uint32_t node = 0; node < topology->node_count; node++) {
        if (of->rows[node] == UINT_MAX)
            continue;
        bool upright = of->rows[node] == 0 && topology->host_count > NAMED;
        drawing->boxes[node] = lb_box_for(topology, node, upright);
        drawing->boxes[node].angle = upright ? -M_PI_2 : 0;
        pod_count += of->rows[node] == 0 && of->pods[node] == node;
        node_count++;
    }
    bool in_pods = !topology->is_tree && of->top > 1;
    bool has_loops = topology->packet_link_count >= node_count;
    double width = 0;
    if (in_pods) {
        double stretch = row_width(of, of->top, LB_NO_NODE) / place_pods(of, 1, false);
        width = place_pods(of, MAX(stretch, 1), has_loops && of->top > 2 && pod_count > 1);
    }
    unsigned first_whole_row = in_pods ? of->top : 0;
    for (unsigned row = first_whole_row; row <= of->top; row++)
        width = fmax(width, row_width(of, row, LB_NO_NODE));
    for (unsigned row = first_whole_row; row <= of->top; row++)
        spread_row(of, row, LB_NO_NODE, 0, width);
    drawing->host_row_width = width;
    lift_rows(of);
    if (drawing->outline_count)
        snprintf(drawing->shape, sizeof drawing->shape, "%u tiers of switches, with %zu pods",
                 of->top, pod_count);
}

bool lb_layout_rows(lb_drawing *drawing, unsigned max_rows, double max_share_within_rows)
{
    const lb_topology *topology = drawing->topology;
    tiers of = {drawing, topology, .rows = lb_calloc(topology->node_count, sizeof *of.rows)};
    find_rows(&of);
    bool fit = fits(&of, max_rows, max_share_within_rows);
    if (fit) {
        of.order = lb_sets_new(topology->node_count);
        of.pods = find_components(&of, 0, of.top - 1);
        order_nodes(&of);
        place_nodes(&of);
        for (size_t i = 0; i < topology->link_count; i++)
            if (lb_link_kind_properties(topology->links[i].kind)->is_packet)
                drawing->curves[i] = join(&of, &topology->links[i]);
    }
    free(of.rows);
    free(of.order);
    free(of.pods);
    return fit;
}
