/* The format of a topology file: its keys, and the checks that span several of them. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/suggest.h"
#include "topologies/model/cpu.h"
#include "topologies/model/networks/build.h"
#include "topologies/model/experiment.h"
#include "topologies/model/networks/graph.h"
#include "topologies/model/yaml/keys.h"
#include "topologies/model/scenario.h"

typedef struct {
    lb_optical settings;
    const lb_value *place;
    const lb_value *connect; /* checked once the hosts are known */
} optical_draft;

typedef struct {
    lb_awg_network settings;
    const lb_value *place;
} awg_draft;

typedef struct {
    lb_topology topology;
    lb_tree tree;
    optical_draft optical;
    awg_draft awg;
    lb_cpu_draft cpu;
    const lb_value *expect, *events, *hosts, *switches, *links;
} draft;

static lb_key_reader read_name, read_dilation, read_tree, read_optical, read_awg, read_cpu;

#define LEVEL_EXAMPLE "{fanout: 4, rate: 100Mbit}"
#define OPTICAL_EXAMPLE "{rate: 1Gbit, circuits: 8}"
#define AWG_EXAMPLE "{memory: 64MiB}"
#define UNSET UINT64_MAX

static const lb_key file_keys[] = {
    {"name", read_name, offsetof(draft, topology.name), .example = "my-cluster"},
    {"slots", lb_key_count, offsetof(draft, topology.slots), "2", .min = 1, .max = LB_MAX_SLOTS,
     .synonyms = "cores cpus ranks"},
    {"mtu", lb_key_count, offsetof(draft, topology.mtu), "1500", .min = 576, .max = 9000},
    {"dilation", read_dilation, offsetof(draft, topology.dilation), .example = "auto"},
    {"cpu", read_cpu, offsetof(draft, cpu), LB_CPU_EXAMPLE, .synonyms = "processor compute"},
    {"seed", lb_key_count, offsetof(draft, topology.seed), "1", .max = UINT32_MAX},
    {"tree", read_tree, offsetof(draft, tree), "[" LEVEL_EXAMPLE "]",
     .synonyms = "levels topology"},
    {"optical", read_optical, offsetof(draft, optical), .example = OPTICAL_EXAMPLE},
    {"awg", read_awg, offsetof(draft, awg), AWG_EXAMPLE, .synonyms = "ring awg-star"},
    {"expect", lb_key_keep_list, offsetof(draft, expect), "[{run: mpirun ./solver}]",
     .synonyms = "tests checks assert"},
    {"events", lb_key_keep_list, offsetof(draft, events), "[{at: 50ms, kill: controller}]",
     .synonyms = "faults"},
    {"hosts", lb_key_keep, offsetof(draft, hosts), "4", .synonyms = "nodes"},
    {"switches", lb_key_keep_list, offsetof(draft, switches), .example = "[s0, s1]"},
    {"links", lb_key_keep_list, offsetof(draft, links), "[{between: [h0, h1], rate: 100Mbit}]",
     .synonyms = "edges cables"},
};

static const lb_key level_keys[] = {
    {"fanout", lb_key_count, offsetof(lb_tree_level, fanout), "4", .required = true, .min = 1,
     .max = LB_MAX_PLANNED_HOSTS, .synonyms = "children degree radix"},
    LB_LINK_PARAMETERS_KEYS(offsetof(lb_tree_level, wire), "100Mbit", true),
};

static const lb_key optical_keys[] = {
    LB_LINK_PARAMETERS_KEYS(offsetof(optical_draft, settings.wire), "1Gbit", true),
    {"circuits", lb_key_count, offsetof(optical_draft, settings.circuits), "8", .required = true,
     .max = LB_MAX_CIRCUITS, .synonyms = "budget"},
    {"ports", lb_key_count, offsetof(optical_draft, settings.ports), "1", .min = 1,
     .max = LB_MAX_OPTICAL_PORTS},
    {"setup", lb_key_duration, offsetof(optical_draft, settings.setup), "5ms", .max = 60},
    {"threshold", lb_key_size, offsetof(optical_draft, settings.threshold), .example = "8KiB"},
    {"connect", lb_key_keep_list, offsetof(optical_draft, connect),
     .example = "[[h0, h4], [h1, h12]]"},
};

#define IN_MODEL(field) offsetof(awg_draft, settings.model.field)
static const lb_key awg_keys[] = {
    LB_LINK_PARAMETERS_KEYS(offsetof(awg_draft, settings.wire), "2.152Gbit", false),
    {"frame", lb_key_size, IN_MODEL(frame), "1KiB", .min = LB_AWG_MIN_FRAME,
     .max = LB_AWG_MAX_FRAME},
    {"hop-delay", lb_key_duration, IN_MODEL(hop_delay), "500ns", .max = 1},
    {"fibre", lb_key_length, IN_MODEL(fibre), "10m", .max = 10000, .synonyms = "fiber length"},
    {"frames-per-token", lb_key_count, IN_MODEL(frames_per_token), "256", .min = 1, .max = 65536,
     .synonyms = "batch"},
    {"write", lb_key_rate, IN_MODEL(write), "64MB/s", .synonyms = "write-rate"},
    {"read", lb_key_rate, IN_MODEL(read), "80MB/s", .synonyms = "read-rate"},
    {"access", lb_key_duration, IN_MODEL(access), "1us", .max = 1, .synonyms = "access-cost"},
    {"memory", lb_key_size, IN_MODEL(memory), "64MiB", .min = LB_AWG_MIN_MEMORY,
     .max = LB_AWG_MAX_MEMORY, .synonyms = "size"},
};

static const draft file_defaults = {.topology = {.slots = 1, .mtu = 1500, .dilation = 1, .seed = 1},
                                    .cpu.settings = {1, LB_MICROSECOND}};
static const lb_optical optical_defaults = {.ports = 1, .threshold = UNSET};
static const lb_awg_network awg_defaults = {.wire.rate = 2152000000,
                                            .model = {.frame = 1024,
                                                      .hop_delay = 500,
                                                      .fibre = 10000,
                                                      .frames_per_token = 256,
                                                      .write = 8 * 64000000,
                                                      .read = 8 * 80000000,
                                                      .access = LB_MICROSECOND,
                                                      .memory = 64 * 1024 * 1024}};

static const lb_section file_section, level_section, optical_section, awg_section, cpu_section;
static const lb_section *const sections[] = {&file_section, &level_section, &optical_section,
                                             &awg_section,  &cpu_section,   NULL};
static const lb_section file_section = {"at the top level", "tree: [" LEVEL_EXAMPLE "]", file_keys,
                                        LB_COUNT(file_keys), sections};
static const lb_section level_section = {"in a level of 'tree'", LEVEL_EXAMPLE, level_keys,
                                         LB_COUNT(level_keys), sections};
static const lb_section optical_section = {"under 'optical'", OPTICAL_EXAMPLE, optical_keys,
                                           LB_COUNT(optical_keys), sections};
static const lb_section awg_section = {"under 'awg'", AWG_EXAMPLE, awg_keys, LB_COUNT(awg_keys),
                                       sections};
static const lb_section cpu_section = {"under 'cpu'", LB_CPU_EXAMPLE, lb_cpu_keys, LB_CPU_KEY_COUNT,
                                       sections};

bool lb_settings_has(const char *key)
{
    size_t length = strcspn(key, ".");
    for (size_t i = 0; i < LB_COUNT(file_keys); i++)
        if (strlen(file_keys[i].name) == length && strncasecmp(file_keys[i].name, key, length) == 0)
            return true;
    return false;
}

static bool read_name(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    size_t size = sizeof file_defaults.topology.name;
    if (!lb_key_expect(key, value, LB_VALUE_TEXT, error))
        return false;
    if (!value->text[0] || strcmp(lb_printable(value->text, field, size), value->text) != 0)
        return lb_bad_input_at(error, value,
                            "name: '%s' cannot be a name; write 1 to %zu bytes of text on one line",
                            LB_SHOWN(value->text), size - 1);
    return true;
}

static bool read_dilation(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return lb_key_expect(key, value, LB_VALUE_TEXT, error) &&
           (lb_parse_dilation(value->text, field, error) ||
            lb_bad_input_at(error, value, "dilation: %s", error->text));
}

static bool read_cpu(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return value->kind == LB_VALUE_NOTHING || (lb_key_expect(key, value, LB_VALUE_MAP, error) &&
                                               lb_section_read(&cpu_section, value, field, error));
}

/* Puts a level on top of the tree. The limits hold after each one, so nothing can overflow. */
static bool add_level(lb_tree *tree, const lb_value *value, lb_error *error)
{
    if (tree->level_count == LB_MAX_TREE_LEVELS)
        return lb_bad_input_at(error, value,
                            "the tree has more than the limit of %d levels; use fewer",
                            LB_MAX_TREE_LEVELS);
    lb_tree_level *level = &tree->levels[tree->level_count++];
    level->place = value;
    if (!lb_section_read(&level_section, value, level, error))
        return false;
    tree->host_count *= level->fanout;
    tree->switch_count = tree->switch_count * level->fanout + 1;
    if (tree->host_count > tree->max_hosts)
        return lb_bad_input_at(
            error, value,
            "the fanouts up to here make %u hosts, and the limit is %u; use smaller ones",
            tree->host_count, tree->max_hosts);
    if (tree->switch_count > LB_SWITCHES_PER_HOST * tree->max_hosts)
        return lb_bad_input_at(
            error, value,
            "the levels up to here make %u switches, and the limit is %u; use fewer levels",
            tree->switch_count, LB_SWITCHES_PER_HOST * tree->max_hosts);
    return true;
}

static bool read_tree(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    lb_tree *tree = field;
    if (!lb_key_expect(key, value, LB_VALUE_LIST, error))
        return false;
    if (value->count == 0)
        return lb_bad_input_at(error, value, "'tree' has no levels; add one such as " LEVEL_EXAMPLE);
    tree->host_count = 1;
    for (size_t i = 0; i < value->count; i++)
        if (!add_level(tree, value->items[i], error))
            return false;
    return true;
}

static bool read_optical(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    *(optical_draft *)field = (optical_draft){.settings = optical_defaults, .place = value};
    return lb_key_expect(key, value, LB_VALUE_MAP, error) &&
           lb_section_read(&optical_section, value, field, error);
}

/* Every key has a default, so the section may be empty. */
static bool read_awg(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    awg_draft *awg = field;
    *awg = (awg_draft){.settings = awg_defaults, .place = value};
    if (value->kind != LB_VALUE_NOTHING && !(lb_key_expect(key, value, LB_VALUE_MAP, error) &&
                                             lb_section_read(&awg_section, value, field, error)))
        return false;
    const lb_link_parameters *wire = &awg->settings.wire;
    lb_awg *model = &awg->settings.model;
    model->rate = wire->rate;
    model->delay = wire->delay;
    model->jitter = wire->jitter;
    model->queue = lb_link_parameters_queue(wire);
    return true;
}

static bool read_pair(const lb_topology *topology, const lb_value *value, lb_host_pair *pair,
                      lb_error *error)
{
    if (value->kind != LB_VALUE_LIST || value->count != 2 ||
        value->items[0]->kind != LB_VALUE_TEXT || value->items[1]->kind != LB_VALUE_TEXT)
        return lb_bad_input_at(
            error, value,
            "a circuit is a list of two hosts; write for example connect: [[h0, h1]]");
    for (size_t i = 0; i < 2; i++)
        if (!lb_topology_host(topology, value->items[i]->text, i ? &pair->b : &pair->a, error))
            return lb_bad_input_at(error, value->items[i], "%s", error->text);
    if (pair->a == pair->b)
        return lb_bad_input_at(error, value,
                            "this circuit joins h%u to itself; name two different hosts", pair->a);
    return true;
}

static bool joins(lb_host_pair pair, uint32_t host)
{
    return pair.a == host || pair.b == host;
}

static bool circuit_fits(const lb_optical *optical, lb_host_pair pair, const lb_value *value,
                         lb_error *error)
{
    uint32_t used[2] = {0, 0};
    for (size_t i = 0; i < optical->connect_count; i++) {
        lb_host_pair earlier = optical->connect[i];
        if (joins(earlier, pair.a) && joins(earlier, pair.b))
            return lb_bad_input_at(error, value, "h%u and h%u are connected twice; keep one circuit",
                                pair.a, pair.b);
        used[0] += joins(earlier, pair.a);
        used[1] += joins(earlier, pair.b);
    }
    for (size_t i = 0; i < 2; i++)
        if (used[i] == optical->ports)
            return lb_bad_input_at(error, value->items[i],
                                "h%u has no free optical port, as 'ports' is %u; raise 'ports' or "
                                "connect another host",
                                i ? pair.b : pair.a, optical->ports);
    if (optical->connect_count == optical->circuits)
        return lb_bad_input_at(error, value,
                            "this circuit is over the budget, as 'circuits' is %u; raise "
                            "'circuits' or connect fewer hosts",
                            optical->circuits);
    return true;
}

static bool add_circuits(lb_topology *topology, const lb_value *list, lb_error *error)
{
    lb_optical *optical = &topology->optical;
    if (!list)
        return true;
    optical->connect = lb_calloc(list->count, sizeof *optical->connect);
    for (size_t i = 0; i < list->count; i++) {
        lb_host_pair pair = {0, 0};
        if (!read_pair(topology, list->items[i], &pair, error) ||
            !circuit_fits(optical, pair, list->items[i], error))
            return false;
        optical->connect[optical->connect_count++] = pair;
    }
    return true;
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

static bool check_wire(const lb_link_parameters *wire, const lb_value *place, uint32_t mtu,
                       lb_error *error)
{
    return !place || lb_link_parameters_check(wire, mtu, error) ||
           lb_bad_input_at(error, place, "%s", error->text);
}

/* Only now, for the MTU may come last in the file. */
static bool check_wires(const draft *file, lb_error *error)
{
    uint32_t mtu = file->topology.mtu;
    for (size_t i = 0; i < file->tree.level_count; i++)
        if (!check_wire(&file->tree.levels[i].wire, file->tree.levels[i].place, mtu, error))
            return false;
    return check_wire(&file->optical.settings.wire, file->optical.place, mtu, error);
}

static bool check_awg(const draft *file, lb_error *error)
{
    const awg_draft *awg = &file->awg;
    uint32_t mtu = (uint32_t)MAX(awg->settings.model.frame, LB_AWG_MIN_PAYLOAD) + LB_AWG_ENVELOPE;
    if (!awg->place)
        return true;
    if (file->tree.host_count > LB_AWG_MAX_HOSTS)
        return lb_bad_input_at(error, awg->place,
                            "there are %u hosts, and an AWG has %d ports; use fewer",
                            file->tree.host_count, LB_AWG_MAX_HOSTS);
    if (file->topology.mtu < mtu)
        return lb_bad_input_at(error, awg->place, "the ring's frames need an MTU of %u; raise 'mtu'",
                            mtu);
    return check_wire(&awg->settings.wire, awg->place, file->topology.mtu, error);
}

/* The bandwidth-delay product, where there is one. */
static uint64_t default_threshold(const lb_link_parameters *wire)
{
    if (wire->delay == 0 || wire->rate == LB_RATE_UNLIMITED)
        return LB_DEFAULT_THRESHOLD;
    return (uint64_t)((unsigned __int128)wire->rate * (uint64_t)wire->delay / (8 * LB_SECOND));
}

/* A file has a tree, or else any shape. */
static bool check_shape(const lb_value *root, draft *file, lb_error *error)
{
    static const lb_key count = {"hosts", .example = "4", .min = 1, .max = LB_MAX_HOSTS};
    const lb_value *misplaced = file->hosts ? file->hosts : file->switches;
    if (file->tree.level_count > 0)
        return !misplaced || lb_bad_input_at(error, misplaced,
                                          "'tree' makes its own hosts and switches; keep either "
                                          "that, or 'hosts' and 'switches'");
    if (!file->hosts)
        return lb_bad_input_at(
            error, root,
            "'tree' is missing at the top level; add for example %s, or 'hosts' and 'links'",
            file_section.example);
    if (file->optical.place)
        return lb_bad_input_at(error, file->optical.place,
                            "circuits join the leaves of a tree; write 'tree' in place of 'hosts', "
                            "or remove 'optical'");
    return lb_key_count(&count, file->hosts, &file->tree.host_count, error);
}

static bool expand(lb_topology *topology, const draft *file, lb_error *error)
{
    lb_topology_expand(topology, &file->tree, file->switches ? file->switches->count : 0,
                       file->links ? file->links->count : 0);
    if (!lb_graph_add_switches(topology, file->switches, error) ||
        !lb_graph_add_links(topology, file->links, file->hosts, error))
        return false;
    topology->tree_link_count =
        topology->is_tree ? topology->tree_link_count : topology->link_count;
    if (topology->awg.model.memory)
        lb_topology_add_awg(topology);
    return true;
}

static bool read_topology(const lb_value *root, uint32_t max_hosts, lb_topology *topology,
                          lb_error *error)
{
    if (root->kind == LB_VALUE_NOTHING)
        return lb_bad_input_at(error, root, "the file is empty; write for example %s",
                            file_section.example);
    draft file = file_defaults;
    file.tree.max_hosts = max_hosts;
    name_after_file(&file.topology, root->path);
    if (!lb_section_read(&file_section, root, &file, error) || !check_shape(root, &file, error) ||
        !check_wires(&file, error) || !check_awg(&file, error))
        return false;
    *topology = file.topology;
    topology->optical = file.optical.settings;
    topology->awg = file.awg.settings;
    if (topology->optical.threshold == UNSET)
        topology->optical.threshold = default_threshold(&topology->optical.wire);
    return expand(topology, &file, error) && lb_cpu_apply(topology, &file.cpu, error) &&
           add_circuits(topology, file.optical.connect, error) &&
           (topology->expectations = lb_expectations_read(topology, file.expect, error)) &&
           (topology->events = lb_events_read(topology, file.events, error));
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
