/* The section `expect`. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/suggest.h"
#include "common/units.h"
#include "topologies/model/yaml/keys.h"
#include "topologies/model/scenario.h"

#define EXAMPLE "{from: h0, to: h1, rate: 100Mbit}"
#define TOLERANCE 0.1 /* of a single value that stands for a range */

enum {
    NAME,
    FROM,
    TO,
    RATE,
    DELAY,
    PATH,
    SIZE,
    RUN,
    STATUS,
    OUTPUT,
    BYTES,
    VERDICT,
    TIMEOUT,
    KEY_COUNT
};

static const lb_key keys[] = {
    LB_KEPT(NAME, "name", "the uplink is shaped"),
    LB_KEPT(FROM, "from", "h0", .synonyms = "src source"),
    LB_KEPT(TO, "to", "h1", .synonyms = "dst destination target"),
    LB_KEPT(RATE, "rate", "{min: 90Mbit}", .synonyms = "bandwidth bw throughput"),
    LB_KEPT(DELAY, "delay", "{max: 6ms}", .synonyms = "latency"),
    LB_KEPT(PATH, "path", "[h3, h0, h4]", .synonyms = "route via"),
    LB_KEPT(SIZE, "size", "64KiB"),
    LB_KEPT(RUN, "run", "mpirun -np 2 ./solver", .synonyms = "command cmd job"),
    LB_KEPT(STATUS, "status", "0", .max = 255, .synonyms = "exit exit-status exit_status"),
    LB_KEPT(OUTPUT, "output", "passed", .synonyms = "stdout contains"),
    LB_KEPT(BYTES, "bytes", "{uplink: {max: 1MB}}"),
    LB_KEPT(VERDICT, "verdict", "ok"),
    LB_KEPT(TIMEOUT, "timeout", "10min", .max = 7 * 86400),
};
static const lb_key range_keys[] = {LB_KEPT(0, "min", "1MB", .synonyms = "least from minimum"),
                                    LB_KEPT(1, "max", "2MB", .synonyms = "most to maximum")};
static const lb_key network_keys[] = {
    LB_KEPT(0, "host", "{min: 1MB}"),    LB_KEPT(1, "uplink", "{max: 1MB}"),
    LB_KEPT(2, "optical", "{min: 1MB}"), LB_KEPT(3, "awg", "{min: 1MB}", .synonyms = "ring"),
    LB_KEPT(4, "direct", "{min: 1MB}"),  LB_KEPT(5, "management", "{max: 1MB}")};

static const lb_section *const no_others[] = {NULL};
static const lb_section section = {"in an entry of 'expect'", EXAMPLE, keys, KEY_COUNT, no_others};
static const lb_section range_section = {"in a range", "{min: 1MB, max: 2MB}", range_keys, 2,
                                         no_others};
static const lb_section bytes_section = {"under 'bytes'", "{uplink: {max: 1MB}}", network_keys,
                                         LB_COUNT(network_keys), no_others};

json_t *lb_scenario_host(const lb_topology *topology, const char *key, const lb_value *value,
                         lb_error *error)
{
    uint32_t host = 0;
    bool found = lb_key_expect(&(lb_key){key, .example = "h0"}, value, LB_VALUE_TEXT, error) &&
                 (lb_topology_host(topology, value->text, &host, error) ||
                  lb_bad_input_at(error, value, "%s: %s", key, error->text));
    return found ? json_string(topology->nodes[host].name) : NULL;
}

json_t *lb_scenario_hosts(const lb_topology *topology, const char *key, const lb_value *value,
                          lb_error *error)
{
    if (!lb_key_expect(&(lb_key){key, .example = "[h0, h1]"}, value, LB_VALUE_LIST, error))
        return NULL;
    json_t *hosts = json_array();
    for (size_t i = 0; i < value->count; i++) {
        if (json_array_append_new(hosts, lb_scenario_host(topology, key, value->items[i], error))) {
            json_decref(hosts);
            return NULL;
        }
    }
    return hosts;
}

/* `which` is RATE, DELAY or a key with bytes. */
static bool read_number(int which, const lb_value *value, double *number, lb_error *error)
{
    lb_key key = keys[which];
    uint64_t amount = 0;
    lb_time time = 0;
    key.max = which == DELAY ? keys[TIMEOUT].max : key.max;
    if (which == DELAY || which == TIMEOUT) {
        bool read = lb_key_duration(&key, value, &time, error);
        *number = (double)time / LB_SECOND;
        return read && (time || which == DELAY ||
                        lb_bad_input_at(error, value, "timeout: it must be above 0"));
    }
    if (!(which == RATE ? lb_key_rate : lb_key_size)(&key, value, &amount, error))
        return false;
    *number = (double)amount;
    return amount || which != RATE ||
           lb_bad_input_at(error, value,
                        "rate: no test can show 'unlimited'; write for example {min: 1Gbit}");
}

static json_t *read_range(int which, const lb_value *value, lb_error *error)
{
    const lb_value *ends[2] = {NULL, NULL};
    double least = 0;
    double most = 0;
    if (value->kind != LB_VALUE_MAP)
        return read_number(which, value, &most, error)
                   ? json_pack("[ff]", most * (1 - TOLERANCE), most * (1 + TOLERANCE))
                   : NULL;
    bool read = lb_section_read(&range_section, value, ends, error) &&
                (!ends[0] || read_number(which, ends[0], &least, error)) &&
                (!ends[1] || read_number(which, ends[1], &most, error));
    if (read && !ends[1] && least == 0)
        read = lb_bad_input_at(error, value,
                            "anything is in this range; give a 'max', or a 'min' above 0");
    if (read && ends[1] && least > most)
        read = lb_bad_input_at(error, value, "nothing is in this range; make 'min' at most 'max'");
    return read ? json_pack("[fo]", least, ends[1] ? json_real(most) : json_null()) : NULL;
}

static bool check_network(const lb_topology *topology, const char *kind, const lb_value *place,
                          lb_error *error)
{
    bool found = strcmp(kind, "management") == 0;
    for (size_t i = 0; i < topology->link_count; i++)
        found |= strcmp(lb_link_kind_name(topology->links[i].kind), kind) == 0;
    return found ||
           lb_bad_input_at(error, place,
                        "bytes: this topology has no %s links to count on; remove the range", kind);
}

static json_t *read_bytes(const lb_topology *topology, const lb_value *value, lb_error *error)
{
    const lb_value *ranges[LB_COUNT(network_keys)] = {NULL};
    json_t *by_kind = json_object();
    bool read = lb_section_read(&bytes_section, value, ranges, error) &&
                (value->count || lb_bad_input_at(error, value, "bytes: name a network, as in %s",
                                              bytes_section.example));
    for (size_t i = 0; i < LB_COUNT(ranges) && read; i++)
        read = !ranges[i] || (json_object_set_new(by_kind, network_keys[i].name,
                                                  read_range(BYTES, ranges[i], error)) == 0 &&
                              check_network(topology, network_keys[i].name, ranges[i], error));
    if (read)
        return by_kind;
    json_decref(by_kind);
    return NULL;
}

/* A list of texts, or one. One command is for the shell. */
static json_t *read_texts(int which, const lb_value *value, lb_error *error)
{
    bool is_list = value->kind == LB_VALUE_LIST && value->count > 0;
    json_t *texts = which == RUN && !is_list ? json_pack("[ss]", "sh", "-c") : json_array();
    for (size_t i = 0; i < (is_list ? value->count : 1); i++) {
        const lb_value *one = is_list ? value->items[i] : value;
        if (!lb_key_expect(&keys[which], one, LB_VALUE_TEXT, error) ||
            (!one->text[0] && !(which == RUN && i > 0) &&
             !lb_bad_input_at(error, one, "'%s' is empty; write for example %s: %s", keys[which].name,
                           keys[which].name, keys[which].example))) {
            json_decref(texts);
            return NULL;
        }
        json_array_append_new(texts, json_string(one->text));
    }
    return texts;
}

json_t *lb_scenario_command(const lb_value *value, lb_error *error)
{
    return read_texts(RUN, value, error);
}

/* In any shape it may name switches too. */
static json_t *read_path(const lb_topology *topology, const lb_value *value, lb_error *error)
{
    json_t *names = json_array();
    for (size_t i = 0; i < value->count && value->kind == LB_VALUE_LIST && !topology->is_tree; i++)
        for (const lb_node *node = topology->nodes; node < topology->nodes + topology->node_count;
             node++)
            if (strcasecmp(node->name, value->items[i]->text) == 0)
                json_array_append_new(names, json_string(node->name));
    if (json_array_size(names) > 1 && json_array_size(names) == value->count)
        return names;
    json_decref(names);
    return lb_scenario_hosts(topology, "path", value, error);
}

static json_t *read_verdict(const lb_value *value, lb_error *error)
{
    static const char *const verdicts[] = {"ok", "degraded", "failed"};
    for (size_t i = 0; i < LB_COUNT(verdicts); i++)
        if (strcasecmp(value->text, verdicts[i]) == 0)
            return json_string(verdicts[i]);
    lb_bad_input_at(error, value, "verdict: '%s' is none; write ok, degraded or failed",
                 LB_SHOWN(value->text));
    return NULL;
}

static json_t *read_value(const lb_topology *topology, int which, const lb_value *value,
                          lb_error *error)
{
    double number = 0;
    uint32_t status = 0;
    switch (which) {
    case NAME:
        return lb_key_expect(&keys[NAME], value, LB_VALUE_TEXT, error) ? json_string(value->text)
                                                                       : NULL;
    case FROM:
    case TO:
        return lb_scenario_host(topology, keys[which].name, value, error);
    case RATE:
    case DELAY:
        return read_range(which, value, error);
    case PATH:
        return read_path(topology, value, error);
    case SIZE:
    case TIMEOUT:
        return read_number(which, value, &number, error) ? json_real(number) : NULL;
    case STATUS:
        return lb_key_count(&keys[STATUS], value, &status, error) ? json_integer(status) : NULL;
    case BYTES:
        return read_bytes(topology, value, error);
    case VERDICT:
        return read_verdict(value, error);
    default:
        return read_texts(which, value, error);
    }
}

/* An entry is about a pair of hosts, or about a job. */
static bool check_shape(const lb_value *entry, const lb_value *const *values, lb_error *error)
{
    for (int which = FROM; which < KEY_COUNT; which++) {
        if (values[which] && which < RUN && values[RUN])
            return lb_bad_input_at(
                error, values[which],
                "'%s' is about a pair of hosts, and this entry is about a job; make two entries",
                keys[which].name);
        if (values[which] && which > RUN && !values[RUN])
            return lb_bad_input_at(error, values[which],
                                "'%s' is about a job; add for example run: %s", keys[which].name,
                                keys[RUN].example);
    }
    if (values[RUN])
        return true;
    if (!values[FROM] || !values[TO] || !(values[RATE] || values[DELAY] || values[PATH]))
        return lb_bad_input_at(error, entry,
                            "an entry needs 'run', or else 'from', 'to' and one of 'rate', 'delay' "
                            "and 'path'; write for example " EXAMPLE);
    if (values[FROM]->text[0] && strcasecmp(values[FROM]->text, values[TO]->text) == 0)
        return lb_bad_input_at(error, values[TO], "'from' and 'to' are one host; name two");
    return !values[SIZE] || values[PATH] ||
           lb_bad_input_at(error, values[SIZE],
                        "'size' is that of the message for 'path'; add that, or remove it");
}

static json_t *read_entry(const lb_topology *topology, const lb_value *entry, lb_error *error)
{
    const lb_value *values[KEY_COUNT] = {NULL};
    json_t *made = json_pack("{so sI}", "name", json_sprintf("line %zu", entry->line), "line",
                             (json_int_t)entry->line);
    bool read =
        lb_section_read(&section, entry, values, error) && check_shape(entry, values, error);
    for (int which = 0; which < KEY_COUNT && read; which++)
        read = !values[which] ||
               json_object_set_new(made, keys[which].name,
                                   read_value(topology, which, values[which], error)) == 0;
    if (read)
        return made;
    json_decref(made);
    return NULL;
}

json_t *lb_expectations_read(const lb_topology *topology, const lb_value *list, lb_error *error)
{
    json_t *all = json_array();
    for (size_t i = 0; list && i < list->count; i++) {
        if (json_array_append_new(all, read_entry(topology, list->items[i], error)) != 0) {
            json_decref(all);
            return NULL;
        }
    }
    return all;
}
