#include "testbed/init/link_settings.h"

#include <string.h>

#include "common/memory.h"
#include "testbed/init/devices.h"
#include "testbed/init/timekeeper.h"

#define MAX_CHANGES 100000

typedef struct {
    lb_link_parameters wire;
    bool down;
} live_link;

struct lb_link_settings {
    const lb_topology *topology;
    const lb_namespaces *nodes;
    int timekeeper;
    live_link *links;
    json_t *changes;
};

lb_link_settings *lb_link_settings_new(const lb_topology *topology, const lb_namespaces *nodes,
                                       int timekeeper)
{
    lb_link_settings *wires = lb_malloc(sizeof *wires);
    *wires = (lb_link_settings){topology, nodes, timekeeper,
                                lb_calloc(topology->link_count, sizeof(live_link)), json_array()};
    for (size_t i = 0; i < topology->link_count; i++)
        wires->links[i].wire = topology->links[i].wire;
    return wires;
}

json_t *lb_link_settings_link_json(const lb_link_settings *wires, size_t index)
{
    const lb_link *model = &wires->topology->links[index];
    const live_link *link = &wires->links[index];
    return lb_link_parameters_add_json(
        &link->wire,
        json_pack("{ss ss sb ss}", "name", model->name, "kind", lb_link_kind_name(model->kind),
                  "up", !link->down, "description", lb_link_parameters_describe(&link->wire).text));
}

static bool read_settings(const lb_link_settings *wires, bool of_ring, json_t *settings,
                          lb_link_parameters *wire, bool *down, lb_error *error)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (settings, key, value) {
        const char *text = lb_json_text(settings, key);
        if (strcmp(key, "state") == 0)
            *down = strcmp(text, "down") == 0;
        else if (of_ring && strcmp(key, "loss") != 0)
            return lb_bad_input(
                error,
                "--%s: the boards fix that for the ring's links; set it under 'awg' in the file",
                key);
        else if (!lb_link_parameters_set(wire, key, text, error))
            return lb_bad_input(error, "--%s: %s", key, error->text);
    }
    if (wire->rate == LB_RATE_UNLIMITED && !json_object_get(settings, "queue"))
        wire->queue = 0;
    return lb_link_parameters_check(wire, wires->topology->mtu, error);
}

/* The controller learns of it from the switch. A host's end stays up, or it would lose its routes.
 */
static bool set_port(const lb_link_settings *wires, const lb_link_end *end, bool down,
                     lb_error *error)
{
    return end->node < wires->topology->host_count ||
           lb_devices_set_up(wires->nodes[end->node].network, end->interface, !down, error);
}

bool lb_link_settings_change(lb_link_settings *wires, size_t index, json_t *settings,
                             lb_error *error)
{
    const lb_link *model = &wires->topology->links[index];
    live_link link = wires->links[index];
    if (!read_settings(wires, model->kind == LB_LINK_AWG, settings, &link.wire, &link.down, error))
        return false;
    if (json_array_size(wires->changes) == MAX_CHANGES)
        return lb_fail(error, "a cluster's links can be changed %d times; start a new one",
                       MAX_CHANGES);
    lb_keeper_request request = {LB_KEEPER_CHANGE, 2 * (uint32_t)index,
                                 lb_link_timed_parameters(model->kind, link.wire),
                                 .down = link.down};
    lb_keeper_status status;
    if (!set_port(wires, &model->upper, link.down, error) ||
        !lb_timekeeper_ask(wires->timekeeper, request, NULL, 0, &status, error))
        return false;
    wires->links[index] = link;
    json_t *change = lb_link_settings_link_json(wires, index);
    json_object_set_new(change, "at", json_integer(status.now));
    json_array_append_new(wires->changes, change);
    return true;
}

json_t *lb_link_settings_json(const lb_link_settings *wires)
{
    json_t *links = json_array();
    for (size_t i = 0; i < wires->topology->link_count; i++)
        json_array_append_new(links, lb_link_settings_link_json(wires, i));
    return json_pack("{so sO}", "links", links, "changes", wires->changes);
}
