/* Parses a topology file. It reads the general keys first. Each kind of network then adds its nodes
 * and links, and the sections that name those come last. */
#include "topologies/model/parse.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"
#include "topologies/model/cpu.h"
#include "topologies/model/events.h"
#include "topologies/model/expectations.h"
#include "topologies/model/networks/network.h"
#include "topologies/model/routing.h"

#define EXAMPLE "tree: [{fanout: 4, rate: 100Mbit}]"
#define DEFAULT_DETECTION (10 * LB_MILLISECOND)

typedef struct {
    lb_topology topology;
    const lb_value *cpu, *expect, *events;
} top_level;

static bool read_name(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    size_t size = sizeof((lb_topology *)NULL)->name;
    if (!lb_key_expect(key, value, LB_VALUE_TEXT, error))
        return false;
    if (!value->text[0] || strcmp(lb_printable(value->text, field, size), value->text) != 0)
        return lb_bad_input_at(
            error, value, "name: '%s' cannot be a name; write 1 to %zu bytes of text on one line",
            LB_SHOWN(value->text), size - 1);
    return true;
}

bool lb_parse_dilation(const char *text, double *dilation, lb_error *error)
{
    char *end = NULL;
    bool automatic = strcasecmp(text, "auto") == 0;
    *dilation = automatic ? 1 : strtod(text, &end);
    if (automatic ||
        (!*end && !strpbrk(text, "xX") && *dilation >= 1 && *dilation <= LB_MAX_DILATION))
        return true;
    return lb_bad_input(error, "'%s' is not a dilation; write a number from 1 to %d, or auto",
                        LB_SHOWN(text), LB_MAX_DILATION);
}

static bool read_dilation(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return lb_key_expect(key, value, LB_VALUE_TEXT, error) &&
           (lb_parse_dilation(value->text, field, error) ||
            lb_bad_input_at(error, value, "dilation: %s", error->text));
}

static bool read_routing(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    bool *is_ecmp = field;
    if (!lb_key_expect(key, value, LB_VALUE_TEXT, error))
        return false;
    *is_ecmp = strcasecmp(value->text, "ecmp") == 0;
    return *is_ecmp || strcasecmp(value->text, "destination") == 0 ||
           lb_bad_input_at(error, value, "routing: '%s' is none; write destination or ecmp",
                           LB_SHOWN(value->text));
}

static bool read_detection(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    *(lb_time *)field = LB_NEVER;
    return (value->kind == LB_VALUE_TEXT && strcasecmp(value->text, "never") == 0) ||
           lb_key_duration(key, value, field, error) ||
           lb_bad_input(error, "%s, or never", error->text);
}

static const lb_key general_keys[] = {
    {"name", read_name, offsetof(top_level, topology.name), .example = "my-cluster"},
    {"slots", lb_key_count, offsetof(top_level, topology.slots), "2", .min = 1, .max = LB_MAX_SLOTS,
     .synonyms = "cores cpus ranks"},
    {"mtu", lb_key_count, offsetof(top_level, topology.mtu), "1500", .min = 576, .max = 9000},
    {"dilation", read_dilation, offsetof(top_level, topology.dilation), .example = "auto"},
    {"cpu", lb_key_keep_map, offsetof(top_level, cpu), LB_CPU_EXAMPLE,
     .synonyms = "processor compute"},
    {"seed", lb_key_count, offsetof(top_level, topology.seed), "1", .max = UINT32_MAX},
    {"routing", read_routing, offsetof(top_level, topology.is_ecmp), "ecmp",
     .synonyms = "ecmp multipath"},
    {"detection", read_detection, offsetof(top_level, topology.detection), "10ms", .max = 3600,
     .synonyms = "failover convergence reroute"},
    {"expect", lb_key_keep_list, offsetof(top_level, expect), "[{run: mpirun ./solver}]",
     .synonyms = "tests checks assert"},
    {"events", lb_key_keep_list, offsetof(top_level, events), "[{at: 50ms, kill: controller}]",
     .synonyms = "faults"},
};

lb_key *lb_topology_keys(size_t *count)
{
    lb_key *keys = memcpy(lb_malloc(sizeof general_keys), general_keys, sizeof general_keys);
    *count = LB_COUNT(general_keys);
    for (const lb_network_kind *const *network = lb_network_kinds; *network; network++) {
        keys = lb_realloc(keys, *count + (*network)->key_count, sizeof *keys);
        for (size_t i = 0; i < (*network)->key_count; i++)
            keys[(*count)++] = (*network)->keys[i];
    }
    return keys;
}

/* The format's sections, from the top level on and up to a NULL. The caller frees the array. */
static const lb_section **list_sections(const lb_section *top)
{
    size_t networks = 0;
    while (lb_network_kinds[networks])
        networks++;
    const lb_section **sections = lb_calloc(networks + 3, sizeof(lb_section *));
    size_t count = 0;
    sections[count++] = top;
    for (size_t i = 0; i < networks; i++)
        if (lb_network_kinds[i]->section)
            sections[count++] = lb_network_kinds[i]->section;
    sections[count] = &lb_cpu_section;
    return sections;
}

static void name_after_file(lb_topology *topology, const char *path)
{
    char *name = lb_strdup(basename(path));
    char *extension = strrchr(name, '.');
    if (extension && extension != name)
        *extension = '\0';
    lb_printable(name, topology->name, sizeof topology->name);
    free(name);
}

static bool read_sections(const lb_topology_file *file, lb_topology *topology, lb_error *error)
{
    top_level top = {
        .topology = {
            .slots = 1, .mtu = 1500, .dilation = 1, .seed = 1, .detection = DEFAULT_DETECTION}};
    name_after_file(&top.topology, file->root->path);
    if (!lb_section_read_among(file->sections[0], file->sections, file->root, &top, error))
        return false;
    *topology = top.topology;
    for (const lb_network_kind *const *network = lb_network_kinds; *network; network++)
        if (!(*network)->expand(topology, file, error))
            return false;
    if (topology->is_ecmp && !lb_routing_allows_ecmp(topology, error))
        return lb_bad_input_at(error, lb_map_value(file->root, "routing"), "routing: %s",
                               error->text);
    return lb_cpu_read(topology, top.cpu, file->sections, error) &&
           lb_expectations_read(topology, top.expect, error) &&
           lb_events_read(topology, top.events, error);
}

static bool read_topology(const lb_value *root, uint32_t max_hosts, lb_topology *topology,
                          lb_error *error)
{
    if (root->kind == LB_VALUE_NOTHING)
        return lb_bad_input_at(error, root, "the file is empty; write for example " EXAMPLE);
    size_t key_count = 0;
    lb_key *keys = lb_topology_keys(&key_count);
    lb_section top = {"at the top level", EXAMPLE, keys, key_count};
    const lb_section **sections = list_sections(&top);
    bool read = read_sections(&(lb_topology_file){root, sections, max_hosts}, topology, error);
    free(sections);
    free(keys);
    return read;
}

lb_topology *lb_topology_parse(const char *path, const char *text, size_t size, lb_error *error)
{
    return lb_topology_parse_within(path, text, size, LB_MAX_HOSTS, error);
}

lb_topology *lb_topology_parse_within(const char *path, const char *text, size_t size,
                                      uint32_t max_hosts, lb_error *error)
{
    lb_document *document = lb_document_parse(path, text, size, error);
    if (!document)
        return NULL;
    lb_topology *topology = lb_calloc(1, sizeof *topology);
    bool ok = read_topology(lb_document_root(document), max_hosts, topology, error);
    lb_document_free(document);
    if (!ok) {
        lb_topology_free(topology);
        return NULL;
    }
    topology->source = memcpy(lb_calloc(size + 1, 1), text, size);
    topology->source_size = size;
    return topology;
}
