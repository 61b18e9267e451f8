#include "testbed/init/link_settings.h"

#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "testbed/init/devices.h"
#include "testbed/init/timekeeper.h"
#include "testbed/spread/worker_calls.h"

#define MAX_CHANGES 100000

typedef struct {
    lb_link_parameters sides[2]; /* from the lower end, and from the upper */
    bool down;
} live_link;

struct lb_link_settings {
    const lb_cluster_spec *spec;
    const lb_topology *topology;
    const lb_namespaces *nodes;
    int timekeeper;
    live_link *links;
    json_t *changes;
    bool *failed; /* by node: the switches that are down */
};

lb_link_settings *lb_link_settings_new(const lb_cluster_spec *spec, const lb_namespaces *nodes,
                                       int timekeeper)
{
    const lb_topology *topology = spec->topology;
    lb_link_settings *settings = lb_malloc(sizeof *settings);
    *settings = (lb_link_settings){.spec = spec,
                                   .topology = topology,
                                   .nodes = nodes,
                                   .timekeeper = timekeeper,
                                   .links = lb_calloc(topology->link_count, sizeof(live_link)),
                                   .changes = json_array(),
                                   .failed = lb_calloc(topology->node_count, sizeof(bool))};
    for (size_t i = 0; i < topology->link_count; i++)
        settings->links[i] =
            (live_link){.sides = {topology->links[i].parameters, topology->links[i].back}};
    return settings;
}

static bool is_cut(const lb_link_settings *settings, const lb_link *model, const live_link *link)
{
    return link->down || settings->failed[model->lower.node] || settings->failed[model->upper.node];
}

static json_t *link_json(const lb_link_settings *settings, size_t index)
{
    const lb_link *model = &settings->topology->links[index];
    const live_link *link = &settings->links[index];
    return lb_link_directions_add_json(
        &link->sides[0], &link->sides[1],
        json_pack("{ss ss sb ss}", "name", model->name, "kind", lb_link_kind_name(model->kind),
                  "up", !is_cut(settings, model, link), "description",
                  lb_link_parameters_describe_both(&link->sides[0], &link->sides[1]).text));
}

static bool change_direction(const lb_link_settings *settings, lb_link_kind kind,
                             const lb_init_link_change *change, lb_link_parameters *parameters,
                             lb_error *error)
{
    const struct {
        const char *key, *text;
    } given[] = {{"rate", change->rate},
                 {"delay", change->delay},
                 {"jitter", change->jitter},
                 {"loss", change->loss},
                 {"queue", change->queue}};
    for (size_t i = 0; i < LB_COUNT(given); i++) {
        if (!given[i].text)
            continue;
        if (!lb_link_kind_may_change(kind, given[i].key))
            return lb_bad_input(error, "--%s: %s; set it under '%s' in the file", given[i].key,
                                lb_link_kind_properties(kind)->why_fixed, lb_link_kind_name(kind));
        if (!lb_link_parameters_set(parameters, given[i].key, given[i].text, error))
            return lb_bad_input(error, "--%s: %s", given[i].key, error->text);
    }
    if (parameters->rate == LB_RATE_UNLIMITED && !change->queue)
        parameters->queue = 0;
    return lb_link_parameters_check(parameters, settings->topology->mtu, error);
}

static bool apply_change(const lb_link_settings *settings, const lb_link *model,
                         const lb_init_link_change *change, live_link *link, lb_error *error)
{
    size_t only = 0;
    if (change->from && change->state)
        return lb_bad_input(error,
                            "--from: a link goes up or down in both directions; leave it out");
    if (change->from && !lb_link_side_named(settings->topology, model, change->from, &only, error))
        return lb_bad_input(error, "--from: %s", error->text);
    if (change->state)
        link->down = strcmp(change->state, "down") == 0;
    for (size_t side = 0; side < 2; side++)
        if ((!change->from || side == only) &&
            !change_direction(settings, model->kind, change, &link->sides[side], error))
            return false;
    return true;
}

/* A switch tells the controller of a port that is down. A host's end stays up, or the host would
 * lose its routes, and states the rate at which it sends. */
static bool set_port(const lb_link_settings *settings, uint32_t directed_link,
                     const live_link *link, bool down, lb_error *error)
{
    const lb_link_end *end = lb_directed_link_source(settings->topology, directed_link);
    int network = settings->nodes[end->node].network;
    uint64_t rate = link->sides[directed_link % 2].rate;
    if (end->node >= settings->topology->host_count)
        return lb_devices_set_up(network, end->interface, !down, error);
    /* Between a switch's changes, which keep their rates, the timekeeper reaches no worker. */
    if (rate == settings->links[directed_link / 2].sides[directed_link % 2].rate)
        return true;
    return lb_is_here(&settings->spec->machines, end->node)
               ? lb_devices_state_speed(network, end->interface, rate, error)
               : lb_worker_state_speed(settings->spec, (lb_worker_speed){directed_link, rate},
                                       error);
}

static bool has_room(const lb_link_settings *settings, size_t changes, lb_error *error)
{
    return json_array_size(settings->changes) + changes <= MAX_CHANGES ||
           lb_fail(error, "a cluster's links can be changed %d times; start a new one",
                   MAX_CHANGES);
}

static bool commit(lb_link_settings *settings, size_t index, live_link link, bool is_followed,
                   lb_error *error)
{
    const lb_link *model = &settings->topology->links[index];
    bool down = is_cut(settings, model, &link);
    lb_keeper_request request = {LB_KEEPER_CHANGE,
                                 2 * (uint32_t)index,
                                 lb_link_timed_parameters(model->kind, link.sides[0]),
                                 lb_link_timed_parameters(model->kind, link.sides[1]),
                                 .down = down,
                                 .is_followed = is_followed};
    lb_keeper_status status;
    if (!set_port(settings, request.directed_link + 1, &link, down, error) ||
        (model->lower.node < settings->topology->host_count &&
         !set_port(settings, request.directed_link, &link, down, error)) ||
        !lb_timekeeper_ask(settings->timekeeper, request, NULL, 0, &status, error))
        return false;
    settings->links[index] = link;
    lb_info("link %s is %s, with %s", model->name, down ? "down" : "up",
            lb_link_parameters_describe_both(&link.sides[0], &link.sides[1]).text);
    json_t *entry = link_json(settings, index);
    json_object_set_new(entry, "at", json_integer(status.now));
    json_array_append_new(settings->changes, entry);
    return true;
}

bool lb_link_settings_change(lb_link_settings *settings, size_t index,
                             const lb_init_link_change *change, lb_error *error)
{
    live_link link = settings->links[index];
    return apply_change(settings, &settings->topology->links[index], change, &link, error) &&
           has_room(settings, 1, error) && commit(settings, index, link, false, error);
}

static bool ends_at(const lb_link_settings *settings, size_t index, uint32_t node)
{
    const lb_link *model = &settings->topology->links[index];
    return model->lower.node == node || model->upper.node == node;
}

bool lb_link_settings_change_switch(lb_link_settings *settings, uint32_t node, bool down,
                                    lb_error *error)
{
    size_t left = 0;
    for (size_t i = 0; i < settings->topology->link_count; i++)
        left += ends_at(settings, i, node);
    if (!has_room(settings, left, error))
        return false;
    settings->failed[node] = down;
    for (size_t i = 0; left > 0; i++)
        if (ends_at(settings, i, node) &&
            !commit(settings, i, settings->links[i], --left > 0, error))
            return false;
    return true;
}

lb_init_links lb_link_settings_of_node(const lb_link_settings *settings, uint32_t node)
{
    json_t *links = json_array();
    for (size_t i = 0; i < settings->topology->link_count; i++)
        if (ends_at(settings, i, node))
            json_array_append_new(links, link_json(settings, i));
    return (lb_init_links){.links = links};
}

lb_init_links lb_link_settings_one(const lb_link_settings *settings, size_t index)
{
    return (lb_init_links){.links = json_pack("[o]", link_json(settings, index))};
}

lb_init_links lb_link_settings_all(const lb_link_settings *settings)
{
    json_t *links = json_array();
    for (size_t i = 0; i < settings->topology->link_count; i++)
        json_array_append_new(links, link_json(settings, i));
    return (lb_init_links){links, json_incref(settings->changes)};
}
