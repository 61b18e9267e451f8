#include "topologies/model/events.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"
#include "topologies/model/attachment.h"
#include "topologies/model/host_names.h"
#include "topologies/model/yaml/keys.h"

#define EXAMPLE "{at: 50ms, link: h0-s0, state: down}"
#define SWITCH_EXAMPLE "{at: 50ms, switch: s0, state: down}"
#define TRAFFIC_EXAMPLE "{from: h0, to: h1, rate: 50Mbit, duration: 1s}"
#define MAX_SECONDS (7 * 86400)
#define MAX_TIMES 10000

/* The keys: the times, one for each action, and a link's settings. */
enum {
    AT,
    EVERY,
    TIMES,
    FIRST_ACTION,
    STATE = FIRST_ACTION + LB_ACTION_KILL + 1,
    FROM,
    FIRST_PARAMETER,
    KEY_COUNT = FIRST_PARAMETER + LB_LINK_PARAMETER_COUNT
};

static const lb_key keys[] = {
    LB_KEPT(AT, "at", "50ms", .required = true, .max = MAX_SECONDS, .synonyms = "time after when"),
    LB_KEPT(EVERY, "every", "100ms", .max = MAX_SECONDS, .synonyms = "period interval"),
    LB_KEPT(TIMES, "times", "10", .min = 1, .max = MAX_TIMES, .synonyms = "repeat count"),
    LB_KEPT(FIRST_ACTION + LB_ACTION_LINK, "link", "h0-s0"),
    LB_KEPT(FIRST_ACTION + LB_ACTION_SWITCH, "switch", "s0"),
    LB_KEPT(FIRST_ACTION + LB_ACTION_TRAFFIC, "traffic", TRAFFIC_EXAMPLE, .synonyms = "background"),
    LB_KEPT(FIRST_ACTION + LB_ACTION_CIRCUIT_ADD, "circuit-add", "[h0, h4]"),
    LB_KEPT(FIRST_ACTION + LB_ACTION_CIRCUIT_DEL, "circuit-del", "[h0, h4]"),
    LB_KEPT(FIRST_ACTION + LB_ACTION_AWG_TUNE, "awg-tune", "[[h0, h2], [h1, h3]]"),
    LB_KEPT(FIRST_ACTION + LB_ACTION_AWG_LEAVE, "awg-leave", "h2"),
    LB_KEPT(FIRST_ACTION + LB_ACTION_AWG_JOIN, "awg-join", "h2"),
    LB_KEPT(FIRST_ACTION + LB_ACTION_KILL, "kill", "controller"),
    LB_KEPT(STATE, "state", "down"),
    LB_KEPT(FROM, "from", "h0"),
    LB_KEPT(FIRST_PARAMETER + LB_LINK_RATE, "rate", "10Mbit"),
    LB_KEPT(FIRST_PARAMETER + LB_LINK_DELAY, "delay", "5ms"),
    LB_KEPT(FIRST_PARAMETER + LB_LINK_JITTER, "jitter", "1ms"),
    LB_KEPT(FIRST_PARAMETER + LB_LINK_LOSS, "loss", "1%"),
    LB_KEPT(FIRST_PARAMETER + LB_LINK_QUEUE, "queue", "64KiB"),
};
static const lb_section section = {"in an event", EXAMPLE, keys, KEY_COUNT};

typedef struct {
    const lb_value *from, *to;
    lb_event_traffic traffic;
} traffic_entry;

static const lb_key traffic_keys[] = {
    {"from", lb_key_keep, offsetof(traffic_entry, from), "h0", .required = true,
     .synonyms = "source src"},
    {"to", lb_key_keep, offsetof(traffic_entry, to), "h1", .required = true,
     .synonyms = "destination dst"},
    {"rate", lb_key_rate, offsetof(traffic_entry, traffic.rate), "50Mbit", .required = true,
     .synonyms = "bandwidth"},
    {"duration", lb_key_duration, offsetof(traffic_entry, traffic.duration), "1s", .required = true,
     .max = 3600, .synonyms = "for time"},
};
static const lb_section traffic_section = {"under 'traffic'", TRAFFIC_EXAMPLE, traffic_keys,
                                           LB_COUNT(traffic_keys)};

/* An action's key is also the name of its request. */
static const char *name_of(lb_event_action action)
{
    return keys[FIRST_ACTION + action].name;
}

static bool read_state(const lb_value *value, lb_topology_event *event, lb_error *error)
{
    event->state = strcasecmp(value->text, "down") == 0 ? "down" : "up";
    return strcasecmp(value->text, event->state) == 0 ||
           lb_bad_input_at(error, value, "state: '%s' is none; write up or down",
                           LB_SHOWN(value->text));
}

static bool refuse_fixed(lb_link_kind kind, const char *key, const lb_value *value, lb_error *error)
{
    lb_bad_input_at(error, value, "%s: %s; change only 'state'", key,
                    lb_link_kind_properties(kind)->why_fixed);
    for (size_t i = 0; i < LB_LINK_PARAMETER_COUNT; i++)
        if (lb_link_kind_may_change(kind, lb_link_parameter_names[i]))
            lb_bad_input(error, "%s or '%s'", error->text, lb_link_parameter_names[i]);
    return false;
}

static bool read_from(const lb_topology *topology, const lb_value *const *values,
                      lb_topology_event *event, lb_error *error)
{
    size_t side = 0;
    if (values[STATE])
        return lb_bad_input_at(error, values[FROM],
                               "from: a link goes up or down in both directions; leave it out");
    if (!lb_key_expect(&keys[FROM], values[FROM], LB_VALUE_TEXT, error))
        return false;
    const lb_link *link = &topology->links[event->link];
    if (!lb_link_side_named(topology, link, values[FROM]->text, &side, error))
        return lb_bad_input_at(error, values[FROM], "from: %s", error->text);
    event->from = (side ? link->upper : link->lower).node;
    return true;
}

static bool read_link_change(const lb_topology *topology, const lb_value *const *values,
                             lb_topology_event *event, lb_error *error)
{
    const lb_value *name = values[FIRST_ACTION + LB_ACTION_LINK];
    if (!lb_key_expect(&keys[FIRST_ACTION + LB_ACTION_LINK], name, LB_VALUE_TEXT, error))
        return false;
    if (!lb_topology_link(topology, name->text, &event->link, error))
        return lb_bad_input_at(error, name, "%s", error->text);
    if (values[STATE] && !read_state(values[STATE], event, error))
        return false;
    event->from = LB_NO_NODE;
    if (values[FROM] && !read_from(topology, values, event, error))
        return false;
    bool changes = values[STATE];
    lb_link_kind kind = topology->links[event->link].kind;
    for (size_t i = 0; i < LB_LINK_PARAMETER_COUNT; i++) {
        const lb_key *key = &keys[FIRST_PARAMETER + i];
        const lb_value *value = values[FIRST_PARAMETER + i];
        if (!value)
            continue;
        if (!lb_link_kind_may_change(kind, key->name))
            return refuse_fixed(kind, key->name, value, error);
        if (!lb_key_link_parameter(key, value, &(lb_link_parameters){0}, error))
            return false;
        event->parameters[i] = lb_strdup(value->text);
        changes = true;
    }
    return changes ||
           lb_bad_input_at(error, name, "this changes nothing; write for example " EXAMPLE);
}

static bool read_switch_change(const lb_topology *topology, const lb_value *const *values,
                               lb_topology_event *event, lb_error *error)
{
    const lb_value *name = values[FIRST_ACTION + LB_ACTION_SWITCH];
    if (!lb_key_expect(&keys[FIRST_ACTION + LB_ACTION_SWITCH], name, LB_VALUE_TEXT, error))
        return false;
    if (!lb_topology_switch(topology, name->text, &event->node, error))
        return lb_bad_input_at(error, name, "%s", error->text);
    return values[STATE]
               ? read_state(values[STATE], event, error)
               : lb_bad_input_at(error, name,
                                 "this changes nothing; write for example " SWITCH_EXAMPLE);
}

static bool read_traffic(const lb_topology *topology, const lb_value *value,
                         lb_event_traffic *traffic, lb_error *error)
{
    traffic_entry entry = {0};
    if (!lb_section_read(&traffic_section, value, &entry, error) ||
        !lb_host_name_read(topology, "from", entry.from, &entry.traffic.hosts.a, error) ||
        !lb_host_name_read(topology, "to", entry.to, &entry.traffic.hosts.b, error))
        return false;
    *traffic = entry.traffic;
    if (traffic->hosts.a == traffic->hosts.b)
        return lb_bad_input_at(error, entry.to,
                               "this traffic would not leave its host; name two different ones");
    if (traffic->rate == LB_RATE_UNLIMITED)
        return lb_bad_input_at(error, lb_map_value(value, "rate"),
                               "rate: traffic cannot be unlimited; write for example 50Mbit");
    return traffic->duration > 0 ||
           lb_bad_input_at(error, lb_map_value(value, "duration"),
                           "duration: nothing would be sent; write for example 1s");
}

static bool read_circuit(const lb_topology *topology, const lb_value *value,
                         lb_topology_event *event, lb_error *error)
{
    const char *key = name_of(event->action);
    uint32_t ends[2] = {0, 0};
    bool is_pair = value->kind == LB_VALUE_LIST && value->count == 2;
    for (size_t end = 0; end < 2 && is_pair; end++) {
        const lb_value *name = value->items[end];
        is_pair = name->kind == LB_VALUE_TEXT;
        if (is_pair && !lb_topology_circuit_end(topology, name->text, &ends[end], error))
            return lb_bad_input_at(error, name, "%s: %s", key, error->text);
    }
    event->circuit = (lb_host_pair){ends[0], ends[1]};
    return (is_pair && ends[0] != ends[1]) ||
           lb_bad_input_at(error, value, "a circuit joins two %s; write for example %s: [%s]",
                           lb_attachment_of(topology)->ends, key,
                           lb_attachment_of(topology)->example);
}

/* A plain list of hosts is one ring. */
static bool read_rings(const lb_topology *topology, const lb_value *value, lb_topology_event *event,
                       lb_error *error)
{
    bool several =
        value->kind == LB_VALUE_LIST && value->count && value->items[0]->kind == LB_VALUE_LIST;
    event->ring_count = several ? value->count : 1;
    event->rings = lb_calloc(event->ring_count, sizeof *event->rings);
    for (size_t i = 0; i < event->ring_count; i++)
        if (!lb_host_names_read(topology, name_of(event->action), several ? value->items[i] : value,
                                &event->rings[i], error))
            return false;
    return true;
}

static bool read_daemon(const lb_topology *topology, const lb_value *value, uint32_t *node,
                        lb_error *error)
{
    *node = LB_NO_NODE;
    if (strcasecmp(value->text, "controller") == 0)
        return true;
    for (*node = 0; *node < topology->node_count; ++*node) {
        const char *name = topology->nodes[*node].name;
        bool is_host = *node < topology->host_count;
        size_t length = strlen(name);
        if (strncasecmp(value->text, name, length) == 0 &&
            strcasecmp(value->text + length, is_host ? "-board" : "") == 0 &&
            (!is_host || topology->awg.node != LB_NO_NODE))
            return true;
    }
    return lb_bad_input_at(error, value,
                           "kill: there is no '%s'; write controller, a switch such as s0, or with "
                           "a ring a board such as h0-board",
                           LB_SHOWN(value->text));
}

/* An action on a network needs its links, whose kind has the name of the network's section. */
static bool require(const lb_topology *topology, lb_link_kind kind, const char *key,
                    const lb_value *value, lb_error *error)
{
    return lb_topology_has_links(topology, kind) ||
           lb_bad_input_at(error, value, "'%s' needs an '%s' section; add one", key,
                           lb_link_kind_name(kind));
}

static bool read_action(const lb_topology *topology, const lb_value *const *values,
                        lb_topology_event *event, lb_error *error)
{
    const char *key = name_of(event->action);
    const lb_value *value = values[FIRST_ACTION + event->action];
    switch (event->action) {
    case LB_ACTION_LINK:
        return read_link_change(topology, values, event, error);
    case LB_ACTION_SWITCH:
        return read_switch_change(topology, values, event, error);
    case LB_ACTION_TRAFFIC:
        return read_traffic(topology, value, &event->traffic, error);
    case LB_ACTION_CIRCUIT_ADD:
    case LB_ACTION_CIRCUIT_DEL:
        return require(topology, LB_LINK_OPTICAL, key, value, error) &&
               read_circuit(topology, value, event, error);
    case LB_ACTION_AWG_TUNE:
        return require(topology, LB_LINK_AWG, key, value, error) &&
               read_rings(topology, value, event, error);
    case LB_ACTION_AWG_LEAVE:
    case LB_ACTION_AWG_JOIN:
        return require(topology, LB_LINK_AWG, key, value, error) &&
               lb_host_name_read(topology, key, value, &event->node, error);
    case LB_ACTION_KILL:
        return read_daemon(topology, value, &event->node, error);
    }
    return false;
}

/* An event has exactly one action, and a link's settings only if that action is `link`. A switch
 * has a state too. */
static bool find_action(const lb_value *entry, const lb_value *const *values,
                        lb_event_action *action, lb_error *error)
{
    bool found = false;
    for (int key = FIRST_ACTION; key < STATE; key++) {
        if (!values[key])
            continue;
        if (found)
            return lb_bad_input_at(
                error, values[key],
                "an event does one thing, and this has '%s' too; make two events",
                name_of(*action));
        *action = (lb_event_action)(key - FIRST_ACTION);
        found = true;
    }
    for (int key = STATE; key < KEY_COUNT; key++)
        if (values[key] && !values[FIRST_ACTION + LB_ACTION_LINK] &&
            !(key == STATE && values[FIRST_ACTION + LB_ACTION_SWITCH]))
            return lb_bad_input_at(error, values[key],
                                   "'%s' is a link's setting; write for example " EXAMPLE,
                                   keys[key].name);
    return found ||
           lb_bad_input_at(error, entry, "this event does nothing; write for example " EXAMPLE);
}

static bool read_repeats(const lb_value *const *values, lb_topology_event *event, lb_error *error)
{
    event->times = 1;
    if (!values[EVERY] && !values[TIMES])
        return true;
    if (!values[EVERY] || !values[TIMES])
        return lb_bad_input_at(error, values[EVERY] ? values[EVERY] : values[TIMES],
                               "an event that repeats has both 'every' and 'times'; write for "
                               "example every: 100ms, times: 10");
    return lb_key_duration(&keys[EVERY], values[EVERY], &event->every, error) &&
           lb_key_count(&keys[TIMES], values[TIMES], &event->times, error) &&
           (event->every > 0 ||
            lb_bad_input_at(error, values[EVERY],
                            "every: no time would pass; write for example 100ms"));
}

static bool read_event(const lb_topology *topology, const lb_value *entry, lb_topology_event *event,
                       lb_error *error)
{
    const lb_value *values[KEY_COUNT] = {NULL};
    if (!lb_section_read(&section, entry, values, error) ||
        !lb_key_duration(&keys[AT], values[AT], &event->at, error) ||
        !read_repeats(values, event, error) || !find_action(entry, values, &event->action, error))
        return false;
    snprintf(event->what, sizeof event->what, "%s on line %zu", name_of(event->action),
             entry->line);
    return read_action(topology, values, event, error);
}

/* Events of the same time keep the file's order. */
bool lb_events_read(lb_topology *topology, const lb_value *list, lb_error *error)
{
    size_t count = topology->event_count = list ? list->count : 0;
    lb_topology_event *events = topology->events = lb_calloc(count, sizeof *events);
    for (size_t i = 0; i < count; i++) {
        if (!read_event(topology, list->items[i], &events[i], error))
            return false;
        lb_topology_event event = events[i];
        size_t place = i;
        for (; place > 0 && events[place - 1].at > event.at; place--)
            events[place] = events[place - 1];
        events[place] = event;
    }
    return true;
}

void lb_events_free(lb_topology_event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < LB_LINK_PARAMETER_COUNT; k++)
            free(events[i].parameters[k]);
        for (size_t k = 0; k < events[i].ring_count; k++)
            free(events[i].rings[k].nodes);
        free(events[i].rings);
    }
    free(events);
}

static json_t *settings_json(const lb_node *nodes, const lb_topology_event *event)
{
    json_t *settings = json_pack("{ss* ss*}", "state", event->state, "from",
                                 event->from == LB_NO_NODE ? NULL : nodes[event->from].name);
    for (size_t i = 0; i < LB_LINK_PARAMETER_COUNT; i++)
        if (event->parameters[i])
            json_object_set_new(settings, lb_link_parameter_names[i],
                                json_string(event->parameters[i]));
    return settings;
}

static json_t *rings_json(const lb_node *nodes, const lb_topology_event *event)
{
    json_t *rings = json_array();
    for (size_t i = 0; i < event->ring_count; i++) {
        json_t *ring = json_array();
        for (size_t k = 0; k < event->rings[i].count; k++)
            json_array_append_new(ring, json_string(nodes[event->rings[i].nodes[k]].name));
        json_array_append_new(rings, ring);
    }
    return rings;
}

json_t *lb_topology_event_request(const lb_topology *topology, const lb_topology_event *event)
{
    const char *op = name_of(event->action);
    const lb_node *nodes = topology->nodes;
    switch (event->action) {
    case LB_ACTION_LINK:
        return json_pack("{ss ss so}", "op", op, "name", topology->links[event->link].name,
                         "settings", settings_json(nodes, event));
    case LB_ACTION_SWITCH:
        return json_pack("{ss ss sb}", "op", op, "name", nodes[event->node].name, "down",
                         strcmp(event->state, "down") == 0);
    case LB_ACTION_TRAFFIC:
        return json_pack("{ss si}", "op", op, "event", (int)(event - topology->events));
    case LB_ACTION_CIRCUIT_ADD:
    case LB_ACTION_CIRCUIT_DEL:
        return json_pack("{ss ss ss}", "op", op, "a", nodes[event->circuit.a].name, "b",
                         nodes[event->circuit.b].name);
    case LB_ACTION_AWG_TUNE:
        return json_pack("{ss so}", "op", op, "rings", rings_json(nodes, event));
    case LB_ACTION_AWG_LEAVE:
        return json_pack("{ss ss}", "op", op, "host", nodes[event->node].name);
    case LB_ACTION_AWG_JOIN:
        return json_pack("{ss ss sn}", "op", op, "host", nodes[event->node].name, "after");
    case LB_ACTION_KILL:
        break;
    }
    return NULL;
}
