#include "testbed/pages/topology/topology_picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/text.h"
#include "common/units.h"
#include "testbed/pages/charts.h"
#include "testbed/pages/markup.h"
#include "testbed/pages/topology/topology_layout.h"
#include "topologies/model/schedule.h"

#define TREE "#52606d"
#define MARKED "#9333ea"
#define OPTICAL "#c2410c"
#define TINT 0.45 /* of the darkest shade, behind a name */
#define RING "#0f766e"
#define LETTER 7.0        /* pixels wide in a caption, on average */
#define TITLE_LETTER 10.0 /* and in the title */

enum {
    MARGIN = 20,
    TITLE = 50,
    MIN_WIDTH = 520,
    SAMPLES = 8,
    BLOCK_DROP = 90, /* from the rest of the drawing to the row of blocks */
    BULGE = 24,      /* of an arc between switches, and half as much more for each parallel one */
    LINE = 20,       /* of a caption */
    KEY = 32,        /* the room for its sample of a link */
};

typedef struct {
    const char *colour;
    char *text;
} caption;

typedef struct {
    FILE *out;
    const lb_topology *topology;
    lb_picture_overlay overlay;
    lb_drawing drawing;
    lb_curve *arcs; /* the circuits, and then the hops of the AWG ring */
    size_t arc_count;
    lb_vector origin; /* of the drawing */
    caption captions[SAMPLES + 2];
    size_t caption_count;
} canvas;

static lb_link_parameters_text describe(const lb_link *link)
{
    return lb_link_parameters_describe_both(&link->parameters, &link->back);
}

static void put_point(const canvas *on, const char *before, lb_vector point)
{
    fprintf(on->out, "%s%.1f %.1f", before, creal(on->origin + point), cimag(on->origin + point));
}

/* That of its busiest link in the packet network. */
static double host_load(const canvas *on, uint32_t host)
{
    double load = 0;
    for (uint32_t directed = 0; directed < 2 * on->topology->packet_link_count && on->overlay.loads;
         directed++)
        if (lb_directed_link_source(on->topology, directed)->node == host)
            load = MAX(load, on->overlay.loads[directed / 2]);
    return load;
}

static void draw_node(const canvas *on, uint32_t node)
{
    const lb_node_box *box = &on->drawing.boxes[node];
    put_point(on, "<g transform=\"translate(", box->centre);
    if (box->angle != 0)
        fprintf(on->out, ") rotate(%.1f", box->angle * 180 / M_PI);
    fprintf(on->out,
            ")\"><rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" "
            "height=\"%.1f\" rx=\"4\" fill=\"%s\" stroke=\"" TREE "\"/>"
            "<text y=\"4\" text-anchor=\"middle\" font-size=\"%d\">%s</text></g>\n",
            -box->width / 2, -box->height / 2, box->width, box->height,
            node < on->topology->host_count ? lb_chart_shade(host_load(on, node) * TINT).text
                                            : "#e4e7eb",
            box->is_small ? 11 : 12, on->topology->nodes[node].name);
}

/* Leaves the element open for more attributes. */
static void begin_path(const canvas *on, const lb_curve *curve)
{
    for (size_t i = 0; i < curve->count; i++)
        put_point(on,
                  i == 0             ? "<path d=\"M"
                  : i > 1            ? " "
                  : curve->count > 2 ? "C"
                                     : "L",
                  curve->points[i]);
    fputs("\" fill=\"none\" ", on->out);
}

/* As lb_chart_shade, but to dark purple. */
static lb_colour marked_shade(double share)
{
    lb_colour colour;
    share = share > 0 ? MIN(share, 1) : 0;
    snprintf(colour.text, sizeof colour.text, "#%02x%02x%02x", (unsigned char)(255 - 145 * share),
             (unsigned char)(255 - 245 * share), (unsigned char)(255 - 95 * share));
    return colour;
}

static void draw_link(const canvas *on, size_t number)
{
    const lb_link *link = &on->topology->links[number];
    bool is_marked = on->drawing.is_marked[number];
    begin_path(on, &on->drawing.curves[number]);
    if (on->overlay.loads) {
        double load = on->overlay.loads[number];
        fprintf(on->out, "stroke=\"%s\" stroke-width=\"%.1f\"><title>%.0f%% of ",
                (is_marked ? marked_shade : lb_chart_shade)(0.25 + 0.75 * load).text,
                1 + 4 * MIN(load, 1), 100 * load);
    } else {
        fprintf(on->out, "stroke=\"%s\"><title>", is_marked ? MARKED : TREE);
    }
    fprintf(on->out, "%s: %s", link->name, describe(link).text);
    if (is_marked)
        fprintf(on->out, " (%s)", on->drawing.marked);
    fputs("</title></path>\n", on->out);
}

static int by_load(const void *a, const void *b, void *loads)
{
    size_t first = *(const size_t *)a;
    size_t second = *(const size_t *)b;
    const double *of = loads;
    if (of && of[first] != of[second])
        return of[first] < of[second] ? -1 : 1;
    return first < second ? -1 : 1;
}

/* The busiest come last, so that idle links do not hide them. The one under the pointer stands out,
 * which lets a reader follow it through a crowd. */
static void draw_links(const canvas *on)
{
    size_t *links = lb_calloc(on->topology->link_count, sizeof *links);
    size_t count = 0;
    for (size_t link = 0; link < on->topology->link_count; link++)
        if (on->drawing.curves[link].count)
            links[count++] = link;
    qsort_r(links, count, sizeof *links, by_load, (void *)on->overlay.loads);
    fputs("<style>.topology-links path:hover{stroke:#dc2626;stroke-width:5px}</style>\n"
          "<g class=\"topology-links\">\n",
          on->out);
    for (size_t i = 0; i < count; i++)
        draw_link(on, links[i]);
    fputs("</g>\n", on->out);
    free(links);
}

static void draw_nodes(const canvas *on)
{
    const lb_topology *topology = on->topology;
    for (uint32_t node = 0; node < topology->node_count; node++)
        if (on->drawing.boxes[node].width > 0)
            draw_node(on, node);
    for (uint32_t node = topology->host_count;
         node < topology->packet_link_count && topology->is_tree && on->overlay.loads; node++) {
        lb_vector at = on->origin + on->drawing.boxes[node].centre;
        fprintf(on->out, "<text x=\"%.1f\" y=\"%.1f\" font-size=\"11\">%.0f%%</text>\n",
                creal(at) + 22, cimag(at) + 4, 100 * on->overlay.loads[node]);
    }
}

static void draw_outlines(const canvas *on)
{
    for (size_t i = 0; i < on->drawing.outline_count; i++) {
        const lb_outline *outline = &on->drawing.outlines[i];
        for (size_t point = 0; point < outline->count; point++)
            put_point(on, point ? " " : "<polygon points=\"", outline->points[point]);
        fputs("\" fill=\"#f3f5f8\" stroke=\"#d9e2ec\"/>\n", on->out);
    }
}

static lb_host_pair hosts_of_arc(const canvas *on, size_t arc)
{
    if (arc < on->overlay.circuit_count)
        return on->overlay.circuits[arc];
    uint32_t host = (uint32_t)(arc - on->overlay.circuit_count);
    return (lb_host_pair){host, (host + 1) % on->topology->host_count};
}

/* HFAST's blocks stand in a row below all else. */
static void place_blocks(canvas *on, lb_bounds *bounds)
{
    const lb_optical *optical = &on->topology->optical;
    lb_bounds above = *bounds;
    for (uint32_t i = 0; i < optical->blocks; i++) {
        lb_node_box *box = &on->drawing.boxes[optical->node + 1 + i];
        *box = lb_box_for(on->topology, optical->node + 1 + i, false);
        double pitch = MAX((above.right - above.left) / optical->blocks, 2 * BULGE);
        box->centre = (above.left + above.right + pitch * (2.0 * i + 1 - optical->blocks)) / 2 +
                      I * (above.bottom + BLOCK_DROP);
        lb_vector corner = (box->width + I * box->height) / 2;
        lb_curve diagonal = lb_line(box->centre - corner, box->centre + corner);
        lb_bounds_add_curve(bounds, &diagonal);
    }
}

static lb_curve curve_of_arc(const canvas *on, size_t arc)
{
    lb_host_pair ends = hosts_of_arc(on, arc);
    uint32_t low = MIN(ends.a, ends.b);
    uint32_t high = MAX(ends.a, ends.b);
    lb_vector from = on->drawing.boxes[low].centre;
    lb_vector to = on->drawing.boxes[high].centre;
    if (high < on->topology->host_count)
        return lb_drawing_arc(&on->drawing, ends);
    if (low < on->topology->host_count)
        return lb_line(from, to);
    double bulge = BULGE + cabs(to - from) / 12;
    for (size_t i = 0; i < arc; i++) {
        lb_host_pair other = hosts_of_arc(on, i);
        bulge += MIN(other.a, other.b) == low && MAX(other.a, other.b) == high ? BULGE / 2.0 : 0;
    }
    lb_vector aside = (to - from) / cabs(to - from) * bulge *
                      (on->topology->nodes[low].kind == LB_NODE_BLOCK ? I : -I);
    return (lb_curve){4, {from, from + aside, to + aside, to}};
}

/* The optical switch and the AWG router are not drawn, only the arcs that they give the hosts. */
static void route_arcs(canvas *on, lb_bounds *bounds)
{
    const lb_topology *topology = on->topology;
    bool has_ring = topology->awg.node != LB_NO_NODE && topology->host_count > 1;
    on->arc_count = on->overlay.circuit_count + (has_ring ? topology->host_count : 0);
    on->arcs = lb_calloc(on->arc_count, sizeof *on->arcs);
    for (size_t arc = 0; arc < on->arc_count; arc++) {
        on->arcs[arc] = curve_of_arc(on, arc);
        lb_bounds_add_curve(bounds, &on->arcs[arc]);
    }
}

static void draw_arcs(const canvas *on)
{
    for (size_t arc = 0; arc < on->arc_count; arc++) {
        lb_host_pair hosts = hosts_of_arc(on, arc);
        begin_path(on, &on->arcs[arc]);
        fprintf(on->out, "stroke-width=\"2\" %s><title>%s to %s</title></path>\n",
                arc < on->overlay.circuit_count ? "stroke=\"" OPTICAL "\""
                                                : "stroke=\"" RING "\" stroke-dasharray=\"5 3\"",
                on->topology->nodes[hosts.a].name, on->topology->nodes[hosts.b].name);
    }
}

static void add_caption(canvas *on, const char *colour, char *text)
{
    on->captions[on->caption_count++] = (caption){colour, text};
}

static bool are_alike(const canvas *on, size_t a, size_t b)
{
    const lb_link *links = on->topology->links;
    return links[a].kind == links[b].kind && on->drawing.is_marked[a] == on->drawing.is_marked[b] &&
           strcmp(describe(&links[a]).text, describe(&links[b]).text) == 0;
}

/* The first link of each kind and setting, for a few of those. */
static void caption_links(canvas *on)
{
    size_t samples[SAMPLES];
    size_t count = 0;
    for (size_t number = 0; number < on->topology->link_count && count < SAMPLES; number++) {
        bool known = on->drawing.curves[number].count == 0;
        for (size_t i = 0; i < count && !known; i++)
            known = are_alike(on, samples[i], number);
        if (known)
            continue;
        samples[count++] = number;
        const lb_link *link = &on->topology->links[number];
        bool is_marked = on->drawing.is_marked[number];
        add_caption(
            on, is_marked ? MARKED : TREE,
            lb_format("%s links such as %s: %s%s%s%s",
                      link->kind == LB_LINK_UPLINK ? "switch" : lb_link_kind_name(link->kind),
                      link->name, describe(link).text, is_marked ? " (" : "",
                      is_marked ? on->drawing.marked : "", is_marked ? ")" : ""));
    }
}

static void caption_optics(canvas *on)
{
    const lb_optical *optical = &on->topology->optical;
    const lb_awg_network *awg = &on->topology->awg;
    if (optical->schedule && on->overlay.circuit_count == 0)
        add_caption(on, OPTICAL,
                    lb_format("optical schedule in the file: %s; %s",
                              lb_link_parameters_describe(&optical->parameters).text,
                              lb_schedule_describe(on->topology, optical->schedule).text));
    else if (optical->node != LB_NO_NODE)
        add_caption(on, OPTICAL,
                    lb_format("optical circuits: %s; %zu %s, with a budget of %u",
                              lb_link_parameters_describe(&optical->parameters).text,
                              on->overlay.circuit_count, on->overlay.loads ? "used" : "standing",
                              optical->circuits));
    if (awg->node != LB_NO_NODE)
        add_caption(on, RING,
                    lb_format("AWG ring, as it starts: %s; %s of shared memory",
                              lb_link_parameters_describe(&awg->parameters).text,
                              lb_format_bytes(awg->model.memory).text));
}

static void draw_words(const canvas *on, double y)
{
    fprintf(on->out, "<text x=\"%d\" y=\"30\" font-size=\"16\" font-weight=\"bold\">", MARGIN);
    lb_markup_text(on->out, on->topology->name);
    fputs("</text>\n", on->out);
    if (*on->drawing.shape)
        fprintf(on->out, "<text x=\"%d\" y=\"%d\">%s</text>\n", MARGIN, TITLE, on->drawing.shape);
    for (const caption *each = on->captions; each < on->captions + on->caption_count; each++) {
        y += LINE;
        fprintf(on->out,
                "<path d=\"M%d %.1fh24\" stroke=\"%s\" stroke-width=\"2\"/>"
                "<text x=\"%d\" y=\"%.1f\">%s</text>\n",
                MARGIN, y - 4, each->colour, MARGIN + KEY, y, each->text);
    }
}

void lb_picture_svg(FILE *out, const lb_topology *topology, const lb_picture_overlay *overlay)
{
    lb_picture_overlay standing = {NULL, topology->optical.connect,
                                   topology->optical.connect_count};
    canvas on = {out, topology, overlay ? *overlay : standing,
                 .drawing = lb_topology_layout(topology)};
    lb_bounds bounds = lb_drawing_bounds(&on.drawing);
    place_blocks(&on, &bounds);
    route_arcs(&on, &bounds);
    caption_links(&on);
    caption_optics(&on);
    double width = MAX(bounds.right - bounds.left, TITLE_LETTER * (double)strlen(topology->name));
    for (size_t i = 0; i < on.caption_count; i++)
        width = MAX(width, KEY + LETTER * (double)strlen(on.captions[i].text));
    width = MAX(width + 2 * MARGIN, MIN_WIDTH);
    on.origin = (width - bounds.left - bounds.right) / 2 +
                I * (TITLE + (*on.drawing.shape ? LINE : 0) - bounds.top);
    double captions_y = cimag(on.origin) + bounds.bottom + LINE / 2.0;
    lb_chart_begin(out, width, captions_y + MARGIN + LINE * (double)on.caption_count);
    draw_outlines(&on);
    draw_arcs(&on);
    draw_links(&on);
    draw_nodes(&on);
    draw_words(&on, captions_y);
    fputs("</svg>\n", out);
    for (size_t i = 0; i < on.caption_count; i++)
        free(on.captions[i].text);
    free(on.arcs);
    lb_drawing_free(&on.drawing);
}

/* In a label, Graphviz reads backslashes and entities. */
static void put_label(FILE *out, const char *text)
{
    for (; *text; text++)
        fprintf(out,
                *text == '&'                    ? "%camp;"
                : *text == '"' || *text == '\\' ? "\\%c"
                                                : "%c",
                *text);
}

/* A switch may be named like one of Graphviz's keywords. */
static lb_text dot_name(const lb_topology *topology, uint32_t node)
{
    return lb_sprintf(node < topology->host_count ? "%s" : "\"%s\"", topology->nodes[node].name);
}

void lb_picture_dot(FILE *out, const lb_topology *topology)
{
    static const char *const colours[] = {[LB_LINK_HOST] = TREE,
                                          [LB_LINK_UPLINK] = TREE,
                                          [LB_LINK_DIRECT] = TREE,
                                          [LB_LINK_OPTICAL] = OPTICAL,
                                          [LB_LINK_AWG] = RING};
    const lb_node *nodes = topology->nodes;
    fputs("graph topology {\n  label=\"", out);
    put_label(out, topology->name);
    fputs("\"\n", out);
    for (size_t node = 0; node < topology->node_count; node++)
        fprintf(out, "  \"%s\" [shape=%s]\n", nodes[node].name,
                node < topology->host_count ? "box" : "ellipse");
    for (const lb_link *link = topology->links; link < topology->links + topology->link_count;
         link++) {
        bool in_tree = link < topology->links + topology->packet_link_count;
        fprintf(out, "  \"%s\" -- \"%s\" [label=\"%s\", color=\"%s\"]\n",
                nodes[(in_tree ? &link->upper : &link->lower)->node].name,
                nodes[(in_tree ? &link->lower : &link->upper)->node].name, describe(link).text,
                colours[link->kind]);
    }
    for (size_t i = 0; i < topology->optical.connect_count; i++)
        fprintf(out,
                "  %s -- %s [label=\"circuit\", color=\"" OPTICAL
                "\", style=bold, constraint=false]\n",
                dot_name(topology, topology->optical.connect[i].a).text,
                dot_name(topology, topology->optical.connect[i].b).text);
    const lb_circuit_schedule *schedule = topology->optical.schedule;
    for (size_t i = 0; schedule && i < schedule->circuit_count; i++)
        fprintf(out,
                "  h%u -- h%u [label=\"slice %u\", color=\"" OPTICAL
                "\", style=dashed, constraint=false]\n",
                schedule->circuits[i].hosts[0], schedule->circuits[i].hosts[1],
                schedule->circuits[i].slice + 1);
    fputs("}\n", out);
}
