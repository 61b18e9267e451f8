#include "testbed/init/wires.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "testbed/delay/shared.h"
#include "testbed/files.h"
#include "testbed/init/devices.h"
#include "testbed/init/interfaces.h"
#include "testbed/init/shaping.h"

#define TAP_PACKETS 10000
#define MOST_CHANGES 100000

typedef struct {
    const lb_link_end *place;
    lb_shaping shaping;
    lb_line_shared *line;
    long long earlier_drops; /* of the token bucket whose place netem took */
} end;

typedef struct {
    lb_wire wire;
    bool of_ring;
    bool down;
    bool mute; /* a direct link that is down loses all frames, so that none are counted */
    unsigned changes;
    end ends[2];
} live_link;

struct lb_wires {
    const lb_topology *topology;
    double dilation;
    lb_datapath datapath;
    const lb_namespaces *nodes;
    lb_daemons *daemons;
    lb_means delay_means; /* LB_BY_SHAPER until a link has needed more */
    live_link *links;
    json_t *changes;
};

/* The boards model all else of a ring's link. */
static lb_wire shaped_wire(const live_link *link)
{
    lb_wire wire = link->of_ring ? (lb_wire){.loss = link->wire.loss} : link->wire;
    wire.loss = link->mute ? 1 : wire.loss;
    return wire;
}

static int network_of(const lb_wires *wires, const end *at)
{
    return wires->nodes[at->place->node].network;
}

static bool run_line(const lb_wires *wires, const end *at, const char *program, char *line,
                     lb_error *error)
{
    bool done = lb_batch_finish(
        lb_batch_start(network_of(wires, at), program, &(lb_words){(char *[]){line, NULL}, 1}),
        error);
    free(line);
    return done;
}

static lb_means delay_means(lb_wires *wires, const end *at)
{
    lb_error absent;
    if (wires->delay_means == LB_BY_SHAPER)
        wires->delay_means =
            run_line(wires, at, "tc",
                     lb_strdup("qdisc add dev lo root netem\nqdisc del dev lo root\n"), &absent)
                ? LB_BY_NETEM
                : LB_BY_LINE;
    return wires->delay_means;
}

/* Init keeps the tap open, so packets wait in it while the line's process starts. */
static bool add_line(lb_wires *wires, end *at, lb_error *error)
{
    const lb_link_end *place = at->place;
    lb_device name = lb_shaping_tap(place->interface);
    int memory = -1;
    int tap = lb_devices_add_tap(network_of(wires, at), name.text, error);
    if (tap < 0 ||
        !run_line(wires, at, "ip",
                  lb_format("link set %s mtu %u txqueuelen %d up\n", name.text,
                            wires->topology->mtu, TAP_PACKETS),
                  error) ||
        !(at->line = lb_shared_memory(sizeof *at->line, &memory, error))) {
        lb_close(&tap);
        return false;
    }
    at->line->seed = (uint32_t)wires->daemons->count;
    lb_daemon *daemon = lb_daemons_add(wires->daemons, "%s-%s",
                                       wires->topology->nodes[place->node].name, name.text);
    daemon->node = &wires->nodes[place->node];
    daemon->urgent = true;
    daemon->fds[daemon->fd_count++] = tap;
    daemon->fds[daemon->fd_count++] = memory;
    lb_words_add(&daemon->argv, "%s", lb_installed(LB_PRIVATE_DIR "/lambdabed-delay").text);
    lb_words_add(&daemon->argv, "%s", place->interface);
    return true;
}

static bool keep_drops(const lb_wires *wires, end *at, lb_error *error)
{
    json_t *counters = lb_interface_counters(network_of(wires, at), LB_DROPS_OF_QUEUES, error);
    at->earlier_drops =
        lb_json_integer(json_object_get(counters, at->place->interface), "queue_drops");
    json_decref(counters);
    return counters != NULL;
}

/* A packet that the kernel forwards still counts against its sender's socket, which would then
 * slow down instead of filling the switch's queue. Netem releases it, even with no delay. */
static bool needs_release(lb_wires *wires, const end *at, const lb_wire *wire)
{
    return wires->datapath == LB_DATAPATH_KERNEL && wire->rate != LB_RATE_UNLIMITED &&
           at->place->node >= wires->topology->host_count && delay_means(wires, at) == LB_BY_NETEM;
}

/* Does all but run tc, whose commands it appends. */
static bool prepare(lb_wires *wires, end *at, lb_wire emulated, lb_words *lines, lb_error *error)
{
    const lb_wire real = lb_wire_dilated(emulated, wires->dilation);
    const lb_wire *wire = &real;
    lb_means means = at->shaping.means;
    if (means == LB_BY_SHAPER && (lb_wire_is_impaired(wire) || needs_release(wires, at, wire)))
        means = delay_means(wires, at);
    if ((means == LB_BY_LINE && !at->line && !add_line(wires, at, error)) ||
        (means == LB_BY_NETEM && at->shaping.means != means && !keep_drops(wires, at, error)))
        return false;
    if (at->line) {
        at->line->delay = wire->delay;
        at->line->jitter = wire->jitter;
        at->line->loss = wire->loss;
    }
    lb_shaping_commands(&at->shaping, means, at->place->interface, wire, wires->topology->mtu,
                        lines);
    return true;
}

static bool has_its_rate(const end *at, lb_wire wire, const json_t *counters, lb_error *error)
{
    lb_device device = lb_shaping_bucket_device(at->shaping, at->place->interface);
    long long wanted = (long long)lb_shaping_bytes_per_second(at->shaping, &wire);
    long long accepted = lb_json_integer(json_object_get(counters, device.text), "bucket_rate");
    return accepted == wanted ||
           lb_fail(error, "%s should send %lld bytes a second, but the kernel's shaper has %lld",
                   device.text, wanted, accepted);
}

static end *end_at(live_link *link, uint32_t node)
{
    for (size_t i = 0; i < LB_COUNT(link->ends); i++)
        if (link->ends[i].place->node == node)
            return &link->ends[i];
    return NULL;
}

/* The ends that one node has of the links from `first` up to `last`. */
typedef struct {
    uint32_t node;
    live_link *first, *last;
    lb_batch batch;
} errand;

static bool cannot_shape(const lb_wires *wires, const errand *task, lb_error *error)
{
    return lb_fail(error,
                   "cannot shape the links of %s: %s\n`sudo lambdabed doctor` may know the cure",
                   wires->topology->nodes[task->node].name, error->text);
}

static bool begin(lb_wires *wires, errand *task, lb_error *error)
{
    lb_words lines = {0};
    bool well = true;
    for (live_link *link = task->first; link < task->last && well; link++)
        well = !end_at(link, task->node) ||
               prepare(wires, end_at(link, task->node), shaped_wire(link), &lines, error);
    if (well)
        task->batch = lb_batch_start(wires->nodes[task->node].network, "tc", &lines);
    lb_words_clear(&lines);
    return well || cannot_shape(wires, task, error);
}

/* Reads the rates back. */
static bool finish(const lb_wires *wires, const errand *task, lb_error *error)
{
    json_t *counters =
        lb_batch_finish(task->batch, error)
            ? lb_interface_counters(wires->nodes[task->node].network, LB_DROPS_OF_QUEUES, error)
            : NULL;
    bool well = counters != NULL;
    for (live_link *link = task->first; link < task->last && well; link++)
        well = !end_at(link, task->node) ||
               has_its_rate(end_at(link, task->node),
                            lb_wire_dilated(shaped_wire(link), wires->dilation), counters, error);
    json_decref(counters);
    return well || cannot_shape(wires, task, error);
}

static bool apply_to_end(lb_wires *wires, live_link *link, size_t side, lb_error *error)
{
    errand task = {.node = link->ends[side].place->node, .first = link, .last = link + 1};
    return begin(wires, &task, error) && finish(wires, &task, error);
}

/* A failure ends the cluster, and so the batches that are still at work. */
static bool apply_to_all(lb_wires *wires, lb_error *error)
{
    size_t count = wires->topology->node_count;
    errand *tasks = lb_calloc(count, sizeof *tasks);
    bool well = true;
    for (uint32_t node = 0; node < count && well; node++) {
        tasks[node] = (errand){.node = node,
                               .first = wires->links,
                               .last = wires->links + wires->topology->link_count};
        well = begin(wires, &tasks[node], error);
    }
    for (size_t node = 0; node < count && well; node++)
        well = finish(wires, &tasks[node], error);
    free(tasks);
    return well;
}

lb_wires *lb_wires_start(const lb_cluster_spec *spec, const lb_namespaces *nodes,
                         lb_daemons *daemons, lb_error *error)
{
    const lb_topology *topology = spec->topology;
    lb_wires *wires = lb_malloc(sizeof *wires);
    *wires = (lb_wires){.topology = topology,
                        .dilation = spec->dilation,
                        .datapath = spec->datapath,
                        .nodes = nodes,
                        .daemons = daemons,
                        .links = lb_calloc(topology->link_count, sizeof(live_link)),
                        .changes = json_array()};
    for (size_t i = 0; i < topology->link_count; i++) {
        const lb_link *link = &topology->links[i];
        wires->links[i] = (live_link){.wire = link->wire,
                                      .of_ring = link->kind == LB_LINK_AWG,
                                      .ends = {{.place = &link->lower}, {.place = &link->upper}}};
    }
    if (apply_to_all(wires, error))
        return wires;
    json_decref(wires->changes);
    free(wires->links);
    free(wires);
    return NULL;
}

json_t *lb_wires_link_json(const lb_wires *wires, size_t index)
{
    static const char *const means[] = {[LB_BY_NETEM] = "netem", [LB_BY_LINE] = "line"};
    const lb_link *model = &wires->topology->links[index];
    const live_link *link = &wires->links[index];
    lb_wire shaped = shaped_wire(link);
    return lb_wire_add_json(
        &link->wire,
        json_pack("{ss ss sb ss? ss}", "name", model->name, "kind", lb_link_kind_name(model->kind),
                  "up", !link->down, "delayed_by",
                  lb_wire_is_impaired(&shaped) ? means[link->ends[0].shaping.means] : NULL,
                  "description", lb_wire_describe(&link->wire).text));
}

static bool read_settings(const lb_wires *wires, bool of_ring, json_t *settings, lb_wire *wire,
                          bool *down, lb_error *error)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (settings, key, value) {
        const char *text = lb_json_text(settings, key);
        if (strcmp(key, "state") == 0)
            *down = strcmp(text, "down") == 0;
        else if (of_ring && strcmp(key, "loss") != 0)
            return lb_refuse(
                error,
                "--%s: the boards fix that for the ring's links; set it under 'awg' in the file",
                key);
        else if (!lb_wire_set(wire, key, text, error))
            return lb_refuse(error, "--%s: %s", key, error->text);
    }
    if (wire->rate == LB_RATE_UNLIMITED && !json_object_get(settings, "queue"))
        wire->queue = 0;
    return lb_wire_check(wire, wires->topology->mtu, wires->dilation, error);
}

/* A host's end that went down would lose its routes. With another address it takes no frames, not
 * even those that were queued. */
static bool set_deaf(lb_wires *wires, live_link *link, bool deaf, lb_error *error)
{
    for (size_t i = 0; i < LB_COUNT(link->ends) && deaf != link->down; i++) {
        const char *name = link->ends[i].place->interface;
        if (!run_line(wires, &link->ends[i], "ip",
                      lb_format("link set %s address 02:00:00:00:00:0%d\nneighbour replace "
                                "%s.255.254 lladdr 02:00:00:00:00:01 dev %s nud permanent\n",
                                name, deaf ? 2 : 1, wires->topology->is_tree ? "10.2" : "10.0",
                                name),
                      error))
            return false;
    }
    link->down = deaf;
    return true;
}

/* Only the switch's end goes down. The other loses its carrier, and keeps its routes. */
static bool set_down(lb_wires *wires, live_link *link, bool down, lb_error *error)
{
    const end *upper = &link->ends[1];
    if (upper->place->node < wires->topology->host_count)
        return set_deaf(wires, link, down, error);
    if (down != link->down &&
        !run_line(wires, upper, "ip",
                  lb_format("link set %s %s\n", upper->place->interface, down ? "down" : "up"),
                  error))
        return false;
    link->down = down;
    return true;
}

bool lb_wires_change(lb_wires *wires, size_t index, json_t *settings, lb_error *error)
{
    live_link *link = &wires->links[index];
    lb_wire wire = link->wire;
    bool down = link->down;
    if (!read_settings(wires, link->of_ring, settings, &wire, &down, error))
        return false;
    if (json_array_size(wires->changes) == MOST_CHANGES)
        return lb_fail(error, "a cluster's links can be changed %d times; start a new one",
                       MOST_CHANGES);
    link->wire = wire;
    link->mute = down && wires->topology->links[index].kind == LB_LINK_DIRECT;
    link->changes++;
    bool well = apply_to_end(wires, link, 0, error) && apply_to_end(wires, link, 1, error) &&
                set_down(wires, link, down, error);
    json_t *change = lb_wires_link_json(wires, index);
    json_object_set_new(change, "at", json_integer(lb_now()));
    json_array_append_new(wires->changes, change);
    return well || lb_fail(error, "%s\nThe link may be half changed.", error->text);
}

json_t *lb_wires_json(const lb_wires *wires)
{
    json_t *links = json_array();
    for (size_t i = 0; i < wires->topology->link_count; i++)
        json_array_append_new(links, lb_wires_link_json(wires, i));
    return json_pack("{so sO}", "links", links, "changes", wires->changes);
}

static void add_drops_of(const end *at, json_t *node)
{
    json_t *own = json_object_get(node, at->place->interface);
    const json_t *tap = json_object_get(node, lb_shaping_tap(at->place->interface).text);
    long long asked = lb_json_integer(own, "queue_drops") + at->earlier_drops;
    if (at->line) {
        asked += lb_json_integer(tap, "queue_drops") + (long long)at->line->lost;
        json_object_set_new(
            own, "line_drops",
            json_integer(lb_json_integer(tap, "tx_dropped") + (long long)at->line->overrun));
    }
    json_object_set_new(own, "queue_drops", json_integer(asked));
}

void lb_wires_add_drops(const lb_wires *wires, json_t *nodes)
{
    for (size_t i = 0; i < 2 * wires->topology->link_count; i++) {
        const end *at = &wires->links[i / 2].ends[i % 2];
        add_drops_of(at, json_object_get(nodes, wires->topology->nodes[at->place->node].name));
    }
}

lb_shaper_reading *lb_wires_shapers(const lb_wires *wires, const json_t *nodes)
{
    lb_shaper_reading *readings = lb_calloc(2 * wires->topology->link_count, sizeof *readings);
    for (size_t i = 0; i < 2 * wires->topology->link_count; i++) {
        const live_link *link = &wires->links[i / 2];
        const end *at = &link->ends[i % 2];
        const json_t *bucket =
            json_object_get(json_object_get(nodes, wires->topology->nodes[at->place->node].name),
                            lb_shaping_bucket_device(at->shaping, at->place->interface).text);
        readings[i] =
            (lb_shaper_reading){.rate = shaped_wire(link).rate == LB_RATE_UNLIMITED
                                            ? 0
                                            : lb_json_integer(bucket, "bucket_rate"),
                                .sent = lb_json_integer(bucket, "bucket_sent"),
                                .queued = lb_json_integer(bucket, "bucket_queued"),
                                .line_asked = at->line ? at->line->asked : 0,
                                .line_late = at->line ? at->line->late : 0,
                                .uneven = link->wire.jitter > 0 || shaped_wire(link).loss > 0,
                                .changes = link->changes};
    }
    return readings;
}
