#include "topologies/model/cpu.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"

#define MIN_SPEED 0.001
#define MAX_SPEED 1000000
#define UNSET (-1)

typedef struct {
    lb_cpu settings;
    const lb_value *hosts;
} cpu_section;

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
           lb_bad_input_at(
               error, value,
               "%s: '%s' is not a speed; write a plain number from %g to %d, where 1 is a "
               "core of this machine, or unlimited",
               key->name, LB_SHOWN(value->text), MIN_SPEED, MAX_SPEED);
}

static const lb_key keys[] = {
    {"speed", read_speed, offsetof(cpu_section, settings.speed), "1", .synonyms = "factor scale"},
    {"overhead", lb_key_duration, offsetof(cpu_section, settings.overhead), "1us", .max = 1},
    {"hosts", lb_key_keep_map, offsetof(cpu_section, hosts), .example = "{h3: 0.5}"},
};
const lb_section lb_cpu_section = {"under 'cpu'", LB_CPU_EXAMPLE, keys, LB_COUNT(keys)};

static bool set_speeds(lb_topology *topology, const cpu_section *cpu, lb_error *error)
{
    for (uint32_t host = 0; host < topology->host_count; host++)
        topology->nodes[host].speed = UNSET;
    for (size_t i = 0; cpu->hosts && i < cpu->hosts->count; i += 2) {
        const lb_value *name = cpu->hosts->items[i];
        uint32_t host = 0;
        if (name->kind != LB_VALUE_TEXT)
            return lb_bad_input_at(error, name, "expected a host's name, as in {h3: 0.5}");
        if (!lb_topology_host(topology, name->text, &host, error))
            return lb_bad_input_at(error, name, "%s", error->text);
        lb_node *node = &topology->nodes[host];
        if (node->speed != UNSET)
            return lb_bad_input_at(error, name, "%s has a speed already; keep one", node->name);
        if (!read_speed(&(lb_key){node->name, .example = "0.5"}, cpu->hosts->items[i + 1],
                        &node->speed, error))
            return false;
    }
    for (uint32_t host = 0; host < topology->host_count; host++)
        if (topology->nodes[host].speed == UNSET)
            topology->nodes[host].speed = cpu->settings.speed;
    return true;
}

bool lb_cpu_read(lb_topology *topology, const lb_value *map, const lb_section *const *sections,
                 lb_error *error)
{
    cpu_section cpu = {.settings = {.speed = 1, .overhead = LB_MICROSECOND}};
    if (map && !lb_section_read_among(&lb_cpu_section, sections, map, &cpu, error))
        return false;
    topology->cpu = cpu.settings;
    return set_speeds(topology, &cpu, error);
}
