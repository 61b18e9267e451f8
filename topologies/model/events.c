/* The section `events`. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/suggest.h"
#include "topologies/model/yaml/keys.h"
#include "topologies/model/scenario.h"

#define EXAMPLE "{at: 50ms, link: h0-s0, state: down}"

enum {
    AT,
    LINK, /* the first action */
    CIRCUIT_ADD,
    CIRCUIT_DEL,
    AWG_TUNE,
    AWG_LEAVE,
    AWG_JOIN,
    KILL,
    STATE, /* the first of a link's settings */
    KEY_COUNT = STATE + 6
};

static const lb_key keys[] = {
    LB_KEPT(AT, "at", "50ms", .required = true, .max = 7 * 86400, .synonyms = "time after when"),
    LB_KEPT(LINK, "link", "h0-s0"),
    LB_KEPT(CIRCUIT_ADD, "circuit-add", "[h0, h4]"),
    LB_KEPT(CIRCUIT_DEL, "circuit-del", "[h0, h4]"),
    LB_KEPT(AWG_TUNE, "awg-tune", "[[h0, h2], [h1, h3]]"),
    LB_KEPT(AWG_LEAVE, "awg-leave", "h2"),
    LB_KEPT(AWG_JOIN, "awg-join", "h2"),
    LB_KEPT(KILL, "kill", "controller"),
    LB_KEPT(STATE, "state", "down"),
    LB_KEPT(STATE + 1, "rate", "10Mbit"),
    LB_KEPT(STATE + 2, "delay", "5ms"),
    LB_KEPT(STATE + 3, "jitter", "1ms"),
    LB_KEPT(STATE + 4, "loss", "1%"),
    LB_KEPT(STATE + 5, "queue", "64KiB"),
};

static const lb_section *const no_others[] = {NULL};
static const lb_section section = {"in an event", EXAMPLE, keys, KEY_COUNT, no_others};

static bool add_setting(const lb_link *link, int which, const lb_value *value, json_t *settings,
                        lb_error *error)
{
    const char *key = keys[which].name;
    bool down = strcasecmp(value->text, "down") == 0;
    if (which == STATE && !down && strcasecmp(value->text, "up") != 0)
        return lb_bad_input_at(error, value, "state: '%s' is none; write up or down",
                            LB_SHOWN(value->text));
    if (which != STATE && link->kind == LB_LINK_AWG && strcmp(key, "loss") != 0)
        return lb_bad_input_at(
            error, value,
            "%s: the boards fix that for the ring's links; change only 'state' or 'loss'", key);
    if (which != STATE &&
        !lb_key_link_parameter(&keys[which], value, &(lb_link_parameters){0}, error))
        return false;
    return json_object_set_new(settings, key,
                               json_string(which != STATE ? value->text
                                           : down         ? "down"
                                                          : "up")) == 0;
}

static json_t *change_link(const lb_topology *topology, const lb_value *const *values,
                           lb_error *error)
{
    size_t index = 0;
    json_t *settings = json_object();
    bool read = lb_key_expect(&keys[LINK], values[LINK], LB_VALUE_TEXT, error) &&
                (lb_topology_link(topology, values[LINK]->text, &index, error) ||
                 lb_bad_input_at(error, values[LINK], "%s", error->text));
    for (int which = STATE; which < KEY_COUNT && read; which++)
        read = !values[which] ||
               add_setting(&topology->links[index], which, values[which], settings, error);
    if (read && json_object_size(settings) == 0)
        read =
            lb_bad_input_at(error, values[LINK], "this changes nothing; write for example " EXAMPLE);
    json_t *action = read ? json_pack("{s{ss ss sO}}", "init", "op", "link", "name",
                                      topology->links[index].name, "settings", settings)
                          : NULL;
    json_decref(settings);
    return action;
}

static json_t *change_circuit(const lb_topology *topology, int which, const lb_value *value,
                              lb_error *error)
{
    json_t *hosts = lb_scenario_hosts(topology, keys[which].name, value, error);
    json_t *action = NULL;
    if (hosts && (json_array_size(hosts) != 2 ||
                  json_equal(json_array_get(hosts, 0), json_array_get(hosts, 1))))
        lb_bad_input_at(error, value, "a circuit joins two hosts; write for example %s: [h0, h1]",
                     keys[which].name);
    else if (hosts)
        action = json_pack("{s{ss sO sO}}", "controller", "op", keys[which].name, "a",
                           json_array_get(hosts, 0), "b", json_array_get(hosts, 1));
    json_decref(hosts);
    return action;
}

/* A plain list of hosts is one ring. */
static json_t *read_rings(const lb_topology *topology, const lb_value *value, lb_error *error)
{
    bool several =
        value->kind == LB_VALUE_LIST && value->count && value->items[0]->kind == LB_VALUE_LIST;
    json_t *rings = json_array();
    for (size_t i = 0; i < (several ? value->count : 1); i++) {
        if (json_array_append_new(rings,
                                  lb_scenario_hosts(topology, "awg-tune",
                                                    several ? value->items[i] : value, error))) {
            json_decref(rings);
            return NULL;
        }
    }
    return rings;
}

static json_t *change_rings(const lb_topology *topology, int which, const lb_value *value,
                            lb_error *error)
{
    const char *op = keys[which].name;
    if (which == AWG_TUNE)
        return json_pack("{s{ss so}}", "controller", "op", op, "rings",
                         read_rings(topology, value, error));
    return json_pack("{s{ss so so*}}", "controller", "op", op, "host",
                     lb_scenario_host(topology, op, value, error), "after",
                     which == AWG_JOIN ? json_null() : NULL);
}

static json_t *read_victim(const lb_topology *topology, const lb_value *value, lb_error *error)
{
    if (strcasecmp(value->text, "controller") == 0)
        return json_pack("{s{sn}}", "kill", "controller");
    for (size_t node = 0; node < topology->node_count; node++) {
        const char *name = topology->nodes[node].name;
        bool is_host = node < topology->host_count;
        size_t length = strlen(name);
        if (strncasecmp(value->text, name, length) == 0 &&
            strcasecmp(value->text + length, is_host ? "-board" : "") == 0 &&
            (!is_host || topology->awg.node != LB_NO_NODE))
            return json_pack("{s{ss}}", "kill", is_host ? "board" : "switch", name);
    }
    lb_bad_input_at(error, value,
                 "kill: there is no '%s'; write controller, a switch such as s0, or with a ring a "
                 "board such as h0-board",
                 LB_SHOWN(value->text));
    return NULL;
}

static json_t *read_action(const lb_topology *topology, int which, const lb_value *const *values,
                           lb_error *error)
{
    bool optical = which == CIRCUIT_ADD || which == CIRCUIT_DEL;
    if (which == LINK)
        return change_link(topology, values, error);
    if (which == KILL)
        return read_victim(topology, values[KILL], error);
    if ((optical ? topology->optical.node : topology->awg.node) == LB_NO_NODE) {
        lb_bad_input_at(error, values[which], "'%s' needs an '%s' section; add one", keys[which].name,
                     optical ? "optical" : "awg");
        return NULL;
    }
    return (optical ? change_circuit : change_rings)(topology, which, values[which], error);
}

static bool find_action(const lb_value *entry, const lb_value *const *values, int *action,
                        lb_error *error)
{
    *action = AT;
    for (int which = LINK; which < KEY_COUNT; which++) {
        if (values[which] && which < STATE && *action != AT)
            return lb_bad_input_at(error, values[which],
                                "an event does one thing, and this has '%s' too; make two events",
                                keys[*action].name);
        if (values[which] && which >= STATE && *action != LINK)
            return lb_bad_input_at(error, values[which],
                                "'%s' is a link's setting; write for example " EXAMPLE,
                                keys[which].name);
        *action = values[which] && which < STATE ? which : *action;
    }
    return *action != AT ||
           lb_bad_input_at(error, entry, "this event does nothing; write for example " EXAMPLE);
}

static json_t *read_event(const lb_topology *topology, const lb_value *entry, lb_error *error)
{
    const lb_value *values[KEY_COUNT] = {NULL};
    lb_time at = 0;
    int action = AT;
    json_t *event = lb_section_read(&section, entry, values, error) &&
                            lb_key_duration(&keys[AT], values[AT], &at, error) &&
                            find_action(entry, values, &action, error)
                        ? read_action(topology, action, values, error)
                        : NULL;
    if (event)
        json_object_update_new(
            event, json_pack("{sf so}", "at", (double)at / LB_SECOND, "what",
                             json_sprintf("%s on line %zu", keys[action].name, entry->line)));
    return event;
}

static double time_of(const json_t *event)
{
    return json_real_value(json_object_get(event, "at"));
}

json_t *lb_events_read(const lb_topology *topology, const lb_value *list, lb_error *error)
{
    json_t *all = json_array();
    for (size_t i = 0; list && i < list->count; i++) {
        json_t *event = read_event(topology, list->items[i], error);
        size_t place = i;
        while (place > 0 && time_of(json_array_get(all, place - 1)) > time_of(event))
            place--;
        if (json_array_insert_new(all, place, event) != 0) {
            json_decref(all);
            return NULL;
        }
    }
    return all;
}
