#include "topologies/model/expectations.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"
#include "topologies/model/host_names.h"
#include "topologies/model/networks/network.h"

#define EXAMPLE "{from: h0, to: h1, rate: 100Mbit}"
#define BYTES_EXAMPLE "{uplink: {max: 1MB}}"
#define TOLERANCE 0.1 /* of a single value that stands for a range */
#define DEFAULT_TIMEOUT (600 * LB_SECOND)
#define MAX_SECONDS (7 * 86400)
#define MAX_LINK_KINDS 16

/* The keys from FROM to before RUN are about a pair, and the rest about a job. */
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
    LB_KEPT(DELAY, "delay", "{max: 6ms}", .max = MAX_SECONDS, .synonyms = "latency"),
    LB_KEPT(PATH, "path", "[h3, h0, h4]", .synonyms = "route via"),
    LB_KEPT(SIZE, "size", "64KiB"),
    LB_KEPT(RUN, "run", "mpirun -np 2 ./solver", .synonyms = "command cmd job"),
    LB_KEPT(STATUS, "status", "0", .max = 255, .synonyms = "exit exit-status exit_status"),
    LB_KEPT(OUTPUT, "output", "passed", .synonyms = "stdout contains"),
    LB_KEPT(BYTES, "bytes", BYTES_EXAMPLE),
    LB_KEPT(VERDICT, "verdict", "ok"),
    LB_KEPT(TIMEOUT, "timeout", "10min", .max = MAX_SECONDS),
};
static const lb_key range_keys[] = {LB_KEPT(0, "min", "1MB", .synonyms = "least from minimum"),
                                    LB_KEPT(1, "max", "2MB", .synonyms = "most to maximum")};

static const lb_section section = {"in an entry of 'expect'", EXAMPLE, keys, KEY_COUNT};
static const lb_section range_section = {"in a range", "{min: 1MB, max: 2MB}", range_keys,
                                         LB_COUNT(range_keys)};

/* The readers of a range's ends. Their field is a double. */
static bool read_rate(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    uint64_t rate = 0;
    if (!lb_key_rate(key, value, &rate, error))
        return false;
    *(double *)field = (double)rate;
    return rate != LB_RATE_UNLIMITED ||
           lb_bad_input_at(error, value,
                           "rate: no test can show 'unlimited'; write for example {min: 1Gbit}");
}

static bool read_seconds(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    lb_time time = 0;
    bool read = lb_key_duration(key, value, &time, error);
    *(double *)field = (double)time / LB_SECOND;
    return read;
}

static bool read_size(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    uint64_t bytes = 0;
    bool read = lb_key_size(key, value, &bytes, error);
    *(double *)field = (double)bytes;
    return read;
}

static bool read_range(const lb_key *key, lb_key_reader *read_end, const lb_value *value,
                       lb_value_range *range, lb_error *error)
{
    if (value->kind != LB_VALUE_MAP) {
        double middle = 0;
        bool read = read_end(key, value, &middle, error);
        *range = (lb_value_range){middle * (1 - TOLERANCE), middle * (1 + TOLERANCE)};
        return read;
    }
    const lb_value *ends[2] = {NULL, NULL};
    *range = (lb_value_range){0, INFINITY};
    if (!lb_section_read(&range_section, value, ends, error) ||
        (ends[0] && !read_end(key, ends[0], &range->min, error)) ||
        (ends[1] && !read_end(key, ends[1], &range->max, error)))
        return false;
    if (!ends[1] && range->min == 0)
        return lb_bad_input_at(error, value,
                               "anything is in this range; give a 'max', or a 'min' above 0");
    return range->min <= range->max ||
           lb_bad_input_at(error, value, "nothing is in this range; make 'min' at most 'max'");
}

/* The keys under `bytes` are the kinds of link, and then "management". Returns their number. */
static size_t list_link_kinds(const lb_topology *topology, lb_key *kinds, bool *present)
{
    size_t count = 0;
    for (const lb_network_kind *const *network = lb_network_kinds; *network; network++) {
        for (size_t i = 0; i < (*network)->link_kind_count; i++, count++) {
            const lb_link_properties *kind = &(*network)->link_kinds[i];
            assert(count + 1 < MAX_LINK_KINDS);
            kinds[count] = (lb_key){kind->name, lb_key_skip, .synonyms = kind->synonyms};
            present[count] = lb_topology_has_links(topology, kind->kind);
        }
    }
    kinds[count] = (lb_key){"management", .read = lb_key_skip};
    present[count] = true;
    return count + 1;
}

static bool read_bytes(const lb_topology *topology, const lb_value *map, lb_job_expectation *job,
                       lb_error *error)
{
    lb_key kinds[MAX_LINK_KINDS];
    bool present[MAX_LINK_KINDS];
    size_t count = list_link_kinds(topology, kinds, present);
    if (!lb_section_read(&(lb_section){"under 'bytes'", BYTES_EXAMPLE, kinds, count}, map, job,
                         error))
        return false;
    if (map->count == 0)
        return lb_bad_input_at(error, map, "bytes: name a network, as in " BYTES_EXAMPLE);
    job->bytes = lb_calloc(count, sizeof *job->bytes);
    for (size_t i = 0; i < count; i++) {
        const lb_value *range = lb_map_value(map, kinds[i].name);
        if (!range)
            continue;
        lb_bytes_expectation *one = &job->bytes[job->bytes_count++];
        one->link_kind = kinds[i].name;
        if (!read_range(&keys[BYTES], read_size, range, &one->bytes, error))
            return false;
        if (!present[i])
            return lb_bad_input_at(
                error, range, "bytes: this topology has no %s links to count on; remove the range",
                one->link_kind);
    }
    return true;
}

static bool read_verdict(const lb_value *value, const char **verdict, lb_error *error)
{
    static const char *const verdicts[] = {"ok", "degraded", "failed"};
    for (size_t i = 0; i < LB_COUNT(verdicts); i++) {
        *verdict = verdicts[i];
        if (strcasecmp(value->text, *verdict) == 0)
            return true;
    }
    return lb_bad_input_at(error, value, "verdict: '%s' is none; write ok, degraded or failed",
                           LB_SHOWN(value->text));
}

static bool read_timeout(const lb_value *value, lb_time *timeout, lb_error *error)
{
    return lb_key_duration(&keys[TIMEOUT], value, timeout, error) &&
           (*timeout > 0 || lb_bad_input_at(error, value, "timeout: it must be above 0"));
}

static bool read_job(const lb_topology *topology, const lb_value *const *values,
                     lb_job_expectation *job, lb_error *error)
{
    return lb_key_command(&keys[RUN], values[RUN], &job->command, error) &&
           (!values[STATUS] || lb_key_count(&keys[STATUS], values[STATUS], &job->status, error)) &&
           (!values[OUTPUT] || lb_key_texts(&keys[OUTPUT], values[OUTPUT], &job->output, error)) &&
           (!values[BYTES] || read_bytes(topology, values[BYTES], job, error)) &&
           (!values[VERDICT] || read_verdict(values[VERDICT], &job->verdict, error)) &&
           (!values[TIMEOUT] || read_timeout(values[TIMEOUT], &job->timeout, error));
}

/* Without a tree, a path may name switches too. */
static bool read_path(const lb_topology *topology, const lb_value *value, lb_node_list *path,
                      lb_error *error)
{
    bool names_nodes = !topology->is_tree && value->kind == LB_VALUE_LIST && value->count > 1;
    for (size_t i = 0; i < value->count && names_nodes; i++)
        names_nodes = lb_topology_node_named(topology, value->items[i]->text) != LB_NO_NODE;
    if (!names_nodes)
        return lb_host_names_read(topology, keys[PATH].name, value, path, error);
    *path = (lb_node_list){lb_calloc(value->count, sizeof(uint32_t)), value->count};
    for (size_t i = 0; i < value->count; i++)
        path->nodes[i] = lb_topology_node_named(topology, value->items[i]->text);
    return true;
}

static bool read_pair(const lb_topology *topology, const lb_value *const *values,
                      lb_pair_expectation *pair, lb_error *error)
{
    pair->has_rate = values[RATE];
    pair->has_delay = values[DELAY];
    pair->has_path = values[PATH];
    pair->has_size = values[SIZE];
    return lb_host_name_read(topology, keys[FROM].name, values[FROM], &pair->from, error) &&
           lb_host_name_read(topology, keys[TO].name, values[TO], &pair->to, error) &&
           (!values[RATE] ||
            read_range(&keys[RATE], read_rate, values[RATE], &pair->rate, error)) &&
           (!values[DELAY] ||
            read_range(&keys[DELAY], read_seconds, values[DELAY], &pair->delay, error)) &&
           (!values[PATH] || read_path(topology, values[PATH], &pair->path, error)) &&
           (!values[SIZE] || lb_key_size(&keys[SIZE], values[SIZE], &pair->size, error));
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
        return lb_bad_input_at(
            error, entry,
            "an entry needs 'run', or else 'from', 'to' and one of 'rate', 'delay' "
            "and 'path'; write for example " EXAMPLE);
    if (values[FROM]->text[0] && strcasecmp(values[FROM]->text, values[TO]->text) == 0)
        return lb_bad_input_at(error, values[TO], "'from' and 'to' are one host; name two");
    return !values[SIZE] || values[PATH] ||
           lb_bad_input_at(error, values[SIZE],
                           "'size' is that of the message for 'path'; add that, or remove it");
}

/* An entry joins its list before it is read, so that the list owns whatever a failure leaves. */
static bool add_entry(const lb_topology *topology, const lb_value *entry, lb_error *error)
{
    lb_expectations *all = topology->expectations;
    const lb_value *values[KEY_COUNT] = {NULL};
    if (!lb_section_read(&section, entry, values, error) || !check_shape(entry, values, error) ||
        (values[NAME] && !lb_key_expect(&keys[NAME], values[NAME], LB_VALUE_TEXT, error)))
        return false;
    char *name = values[NAME] ? lb_strdup(values[NAME]->text) : lb_format("line %zu", entry->line);
    if (values[RUN]) {
        lb_job_expectation *job = &all->jobs[all->job_count++];
        *job = (lb_job_expectation){.name = name, .timeout = DEFAULT_TIMEOUT};
        return read_job(topology, values, job, error);
    }
    lb_pair_expectation *pair = &all->pairs[all->pair_count++];
    pair->name = name;
    return read_pair(topology, values, pair, error);
}

bool lb_expectations_read(lb_topology *topology, const lb_value *list, lb_error *error)
{
    size_t count = list ? list->count : 0;
    topology->expectations = lb_malloc(sizeof(lb_expectations));
    *topology->expectations = (lb_expectations){
        .pairs = lb_calloc(count, sizeof(lb_pair_expectation)),
        .jobs = lb_calloc(count, sizeof(lb_job_expectation)),
    };
    for (size_t i = 0; i < count; i++)
        if (!add_entry(topology, list->items[i], error))
            return false;
    return true;
}

void lb_expectations_free(lb_expectations *expectations)
{
    if (!expectations)
        return;
    for (size_t i = 0; i < expectations->pair_count; i++) {
        free(expectations->pairs[i].name);
        free(expectations->pairs[i].path.nodes);
    }
    for (size_t i = 0; i < expectations->job_count; i++) {
        lb_job_expectation *job = &expectations->jobs[i];
        free(job->name);
        lb_strv_clear(&job->command);
        lb_strv_clear(&job->output);
        free(job->bytes);
    }
    free(expectations->pairs);
    free(expectations->jobs);
    free(expectations);
}
