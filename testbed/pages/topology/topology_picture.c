#include "testbed/pages/topology/topology_picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/units.h"
#include "testbed/pages/charts.h"
#include "testbed/pages/markup.h"
#include "testbed/pages/topology/topology_layout.h"

#define TREE "#52606d"
#define OPTICAL "#c2410c"
#define TINT 0.45 /* of the darkest shade, behind a name */
#define RING "#0f766e"

enum {
    MARGIN = 20,
    TITLE = 50,
    LEVEL = 80, /* from one row of nodes to the next */
    BOX = 22,   /* a node's height */
    NAMED = 16, /* hosts up to which names are written across */
    MIN_WIDTH = 520,
    MAX_ARC_DEPTH = 110,
    SAMPLES = 8,
    SWITCH_PITCH = 60,
    LINE = 20, /* of a caption */
};

typedef struct {
    FILE *out;
    const lb_topology *topology;
    lb_picture_overlay overlay;
    lb_node_position *positions;
    unsigned top_row;
    double span, left, width;  /* of the rows, and of the whole */
    double hosts_y, hosts_end; /* the middle of their row, and its lower edge */
} canvas;

static double x_of(const canvas *on, uint32_t node)
{
    return on->left + on->span * on->positions[node].across;
}

static double y_of(const canvas *on, uint32_t node)
{
    return TITLE + BOX / 2.0 + LEVEL * (on->top_row - on->positions[node].row);
}

static void draw_node(const canvas *on, uint32_t node)
{
    bool is_host = node < on->topology->host_count;
    bool upright = is_host && on->topology->host_count > NAMED;
    double width = upright ? 34 : MAX(36, 8 + 7.5 * (double)strlen(on->topology->nodes[node].name));
    double height = upright ? 15 : BOX;
    double load =
        is_host && on->overlay.loads && on->topology->is_tree ? on->overlay.loads[node] : 0;
    fprintf(on->out,
            "<g transform=\"translate(%.1f %.1f)%s\"><rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" "
            "height=\"%.1f\" rx=\"4\" fill=\"%s\" stroke=\"" TREE "\"/>"
            "<text y=\"4\" text-anchor=\"middle\" font-size=\"%d\">%s</text></g>\n",
            x_of(on, node), y_of(on, node), upright ? " rotate(-90)" : "", -width / 2, -height / 2,
            width, height, is_host ? lb_chart_shade(load * TINT).text : "#e4e7eb",
            upright ? 11 : 12, on->topology->nodes[node].name);
}

static double arc_depth(const canvas *on, double span)
{
    return 12 + (MAX_ARC_DEPTH - 12) * sqrt(fabs(span) / on->span);
}

/* Within a row it is an arc: below hosts, and above switches. */
static void draw_link(const canvas *on, const lb_link *link)
{
    double x[] = {x_of(on, link->lower.node), x_of(on, link->upper.node)};
    double y[] = {y_of(on, link->lower.node), y_of(on, link->upper.node)};
    if (link->kind == LB_LINK_DIRECT)
        y[0] = y[1] = on->hosts_end;
    else if (link->kind == LB_LINK_HOST)
        y[0] = 2 * on->hosts_y - on->hosts_end;
    double control_y =
        y[0] + (link->kind == LB_LINK_DIRECT ? arc_depth(on, x[1] - x[0]) * 4 / 3 : -1.5 * BOX);
    fprintf(on->out, "<path d=\"M%.1f %.1f", x[0], y[0]);
    if (y[0] == y[1])
        fprintf(on->out, "C%.1f %.1f %.1f %.1f ", x[0], control_y, x[1], control_y);
    else
        putc('L', on->out);
    fprintf(on->out, "%.1f %.1f\" fill=\"none\" ", x[1], y[1]);
    if (on->overlay.loads) {
        double load = on->overlay.loads[link - on->topology->links];
        fprintf(on->out, "stroke=\"%s\" stroke-width=\"%.1f\"><title>%.0f%% of ",
                lb_chart_shade(0.25 + 0.75 * load).text, 1 + 4 * MIN(load, 1), 100 * load);
    } else {
        fputs("stroke=\"" TREE "\"><title>", on->out);
    }
    fprintf(on->out, "%s: %s</title></path>\n", link->name,
            lb_link_parameters_describe(&link->parameters).text);
}

/* The optical switch and the AWG router are not drawn, only the arcs that they give the hosts. */
static bool is_drawn(const lb_link *link)
{
    return lb_link_kind_properties(link->kind)->is_packet;
}

static void draw_network(const canvas *on)
{
    const lb_topology *topology = on->topology;
    for (const lb_link *link = topology->links; link < topology->links + topology->link_count;
         link++)
        if (is_drawn(link))
            draw_link(on, link);
    for (uint32_t node = 0; node < topology->node_count; node++)
        if (node != topology->optical.node && node != topology->awg.node)
            draw_node(on, node);
    for (uint32_t node = topology->host_count;
         node < topology->packet_link_count && topology->is_tree && on->overlay.loads; node++)
        fprintf(on->out, "<text x=\"%.1f\" y=\"%.1f\" font-size=\"11\">%.0f%%</text>\n",
                x_of(on, node) + 22, y_of(on, node) + 4, 100 * on->overlay.loads[node]);
}

static void draw_arc(const canvas *on, lb_host_pair hosts, const char *style)
{
    double from = x_of(on, hosts.a);
    double to = x_of(on, hosts.b);
    double control_y = on->hosts_end + arc_depth(on, to - from) * 4 / 3;
    fprintf(on->out,
            "<path d=\"M%.1f %.1fC%.1f %.1f %.1f %.1f %.1f %.1f\" fill=\"none\" stroke-width=\"2\" "
            "%s><title>h%u to h%u</title></path>\n",
            from, on->hosts_end, from, control_y, to, control_y, to, on->hosts_end, style, hosts.a,
            hosts.b);
}

static void draw_optics(const canvas *on)
{
    const lb_topology *topology = on->topology;
    for (size_t i = 0; i < on->overlay.circuit_count; i++)
        draw_arc(on, on->overlay.circuits[i], "stroke=\"" OPTICAL "\"");
    for (uint32_t host = 0; host < topology->host_count && topology->awg.node != LB_NO_NODE; host++)
        draw_arc(on, (lb_host_pair){host, (host + 1) % topology->host_count},
                 "stroke=\"" RING "\" stroke-dasharray=\"5 3\"");
}

LB_PRINTF(4, 5)
static void draw_caption(const canvas *on, double *y, const char *colour, const char *text, ...)
{
    *y += LINE;
    fprintf(on->out,
            "<path d=\"M%d %.1fh24\" stroke=\"%s\" stroke-width=\"2\"/><text x=\"%d\" y=\"%.1f\">",
            MARGIN, *y - 4, colour, MARGIN + 32, *y);
    va_list arguments;
    va_start(arguments, text);
    vfprintf(on->out, text, arguments);
    va_end(arguments);
    fputs("</text>\n", on->out);
}

/* The first link of each kind and setting, for a few of those. Returns how many. */
static size_t find_samples(const lb_topology *topology, const lb_link **samples)
{
    size_t count = 0;
    for (const lb_link *link = topology->links;
         link < topology->links + topology->link_count && count < SAMPLES; link++) {
        bool known = !is_drawn(link);
        for (size_t i = 0; i < count; i++)
            known |= samples[i]->kind == link->kind &&
                     strcmp(lb_link_parameters_describe(&samples[i]->parameters).text,
                            lb_link_parameters_describe(&link->parameters).text) == 0;
        if (!known)
            samples[count++] = link;
    }
    return count;
}

static void draw_captions(const canvas *on, double y)
{
    const lb_topology *topology = on->topology;
    const lb_optical *optical = &topology->optical;
    const lb_link *samples[SAMPLES];
    for (size_t i = 0, count = find_samples(topology, samples); i < count; i++)
        draw_caption(on, &y, TREE, "%s links such as %s: %s",
                     samples[i]->kind == LB_LINK_UPLINK ? "switch"
                                                        : lb_link_kind_name(samples[i]->kind),
                     samples[i]->name, lb_link_parameters_describe(&samples[i]->parameters).text);
    if (optical->node != LB_NO_NODE)
        draw_caption(on, &y, OPTICAL, "optical circuits: %s; %zu %s, with a budget of %u",
                     lb_link_parameters_describe(&optical->parameters).text,
                     on->overlay.circuit_count, on->overlay.loads ? "used" : "standing",
                     optical->circuits);
    if (topology->awg.node != LB_NO_NODE)
        draw_caption(on, &y, RING, "AWG ring, as it starts: %s; %s of shared memory",
                     lb_link_parameters_describe(&topology->awg.parameters).text,
                     lb_format_bytes(topology->awg.model.memory).text);
}

void lb_picture_svg(FILE *out, const lb_topology *topology, const lb_picture_overlay *overlay)
{
    bool many = topology->host_count > NAMED;
    lb_picture_overlay standing = {NULL, topology->optical.connect,
                                   topology->optical.connect_count};
    canvas on = {out, topology, overlay ? *overlay : standing,
                 .span = (many ? 17.0 : 48.0) * topology->host_count};
    on.positions = lb_topology_layout(topology, &on.top_row);
    for (size_t node = topology->host_count; node < topology->node_count; node++)
        on.span = MAX(on.span,
                      (double)on.positions[node].row_size *
                          MAX(SWITCH_PITCH, 16 + 7.5 * (double)strlen(topology->nodes[node].name)));
    on.width = MAX(on.span + 2 * MARGIN, MIN_WIDTH);
    on.left = (on.width - on.span) / 2;
    on.hosts_y = y_of(&on, 0);
    on.hosts_end = on.hosts_y + (many ? 17 : BOX / 2.0);
    bool has_arcs = on.overlay.circuit_count || topology->awg.node != LB_NO_NODE ||
                    lb_topology_has_links(topology, LB_LINK_DIRECT);
    double captions_y = on.hosts_end + (has_arcs ? MAX_ARC_DEPTH : 0) + LINE / 2.0;
    double height =
        captions_y + MARGIN +
        LINE * ((double)find_samples(topology, (const lb_link *[SAMPLES]){0}) +
                (topology->optical.node != LB_NO_NODE) + (topology->awg.node != LB_NO_NODE));
    lb_chart_begin(out, on.width, height);
    fprintf(out, "<text x=\"%d\" y=\"30\" font-size=\"16\" font-weight=\"bold\">", MARGIN);
    lb_markup_text(out, topology->name);
    fputs("</text>\n", out);
    draw_optics(&on);
    draw_network(&on);
    draw_captions(&on, captions_y);
    fputs("</svg>\n", out);
    free(on.positions);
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
                nodes[(in_tree ? &link->lower : &link->upper)->node].name,
                lb_link_parameters_describe(&link->parameters).text, colours[link->kind]);
    }
    for (size_t i = 0; i < topology->optical.connect_count; i++)
        fprintf(out,
                "  h%u -- h%u [label=\"circuit\", color=\"" OPTICAL
                "\", style=bold, constraint=false]\n",
                topology->optical.connect[i].a, topology->optical.connect[i].b);
    fputs("}\n", out);
}
