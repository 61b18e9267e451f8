#include "topologies/model/cpu.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/suggest.h"

#define MIN_SPEED 0.001
#define MAX_SPEED 1000000

static bool read_speed(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    double *speed = field;
    if (!lb_key_expect(key, value, LB_VALUE_TEXT, error))
        return false;
    *speed = LB_SPEED_UNLIMITED;
    if (strcasecmp(value->text, "unlimited") == 0)
        return true;
    char *end = NULL;
    *speed = strtod(value->text, &end);
    return (!*end && !strpbrk(value->text, "xX") && *speed >= MIN_SPEED && *speed <= MAX_SPEED) ||
           lb_bad_input_at(error, value,
                        "%s: '%s' is not a speed; write a plain number from %g to %d, where 1 is a "
                        "core of this machine, or unlimited",
                        key->name, LB_SHOWN(value->text), MIN_SPEED, MAX_SPEED);
}

static bool keep_hosts(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return value->kind == LB_VALUE_NOTHING || (lb_key_expect(key, value, LB_VALUE_MAP, error) &&
                                               lb_key_keep(key, value, field, error));
}

const lb_key lb_cpu_keys[] = {
    {"speed", read_speed, offsetof(lb_cpu_draft, settings.speed), "1", .synonyms = "factor scale"},
    {"overhead", lb_key_duration, offsetof(lb_cpu_draft, settings.overhead), "1us", .max = 1},
    {"hosts", keep_hosts, offsetof(lb_cpu_draft, hosts), .example = "{h3: 0.5}"},
};

bool lb_cpu_apply(lb_topology *topology, const lb_cpu_draft *cpu, lb_error *error)
{
    topology->cpu = cpu->settings;
    for (uint32_t host = 0; host < topology->host_count; host++)
        topology->nodes[host].speed = -1;
    for (size_t i = 0; cpu->hosts && i < cpu->hosts->count; i += 2) {
        const lb_value *name = cpu->hosts->items[i];
        uint32_t host = 0;
        if (name->kind != LB_VALUE_TEXT)
            return lb_bad_input_at(error, name, "expected a host's name, as in {h3: 0.5}");
        if (!lb_topology_host(topology, name->text, &host, error))
            return lb_bad_input_at(error, name, "%s", error->text);
        lb_node *node = &topology->nodes[host];
        if (node->speed >= 0)
            return lb_bad_input_at(error, name, "%s has a speed already; keep one", node->name);
        if (!read_speed(&(lb_key){node->name, .example = "0.5"}, cpu->hosts->items[i + 1],
                        &node->speed, error))
            return false;
    }
    for (uint32_t host = 0; host < topology->host_count; host++)
        if (topology->nodes[host].speed < 0)
            topology->nodes[host].speed = cpu->settings.speed;
    return true;
}
