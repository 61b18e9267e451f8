/* The AWG ring, from the section `awg`: a wavelength router, and a link to it from each host's
 * shared-memory board. The boards model the ring's timing themselves (common/abi/awg_model.h), so
 * the timekeeper applies only the links' loss. */
#include <sys/param.h>

#include "common/memory.h"
#include "common/units.h"
#include "topologies/model/networks/build.h"
#include "topologies/model/networks/network.h"

#define EXAMPLE "{memory: 64MiB}"

static const lb_key file_key = {"awg", lb_key_skip, .example = EXAMPLE,
                                .synonyms = "ring awg-star"};
#define IN_MODEL(field) offsetof(lb_awg_network, model.field)
static const lb_key keys[] = {
    LB_LINK_PARAMETERS_KEYS(offsetof(lb_awg_network, parameters), "2.152Gbit", false),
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
static const lb_section section = {"under 'awg'", EXAMPLE, keys, LB_COUNT(keys)};

/* topologies/awg-4.yaml says where these come from. */
static const lb_awg_network defaults = {.parameters.rate = 2152000000,
                                        .model = {.frame = 1024,
                                                  .hop_delay = 500,
                                                  .fibre = 10000,
                                                  .frames_per_token = 256,
                                                  .write = 8 * 64000000,
                                                  .read = 8 * 80000000,
                                                  .access = LB_MICROSECOND,
                                                  .memory = 64 * 1024 * 1024}};

static const lb_link_properties link_kinds[] = {
    {LB_LINK_AWG, "awg", .synonyms = "ring", .timed = 1U << LB_LINK_LOSS,
     .why_fixed = "the boards fix that for the ring's links"},
};

static bool check_fit(const lb_topology *topology, const lb_value *place, lb_error *error)
{
    uint32_t mtu = (uint32_t)MAX(topology->awg.model.frame, LB_AWG_MIN_PAYLOAD) + LB_AWG_ENVELOPE;
    if (topology->host_count > LB_AWG_MAX_HOSTS)
        return lb_bad_input_at(error, place,
                               "there are %u hosts, and an AWG has %d ports; use fewer",
                               topology->host_count, LB_AWG_MAX_HOSTS);
    if (topology->mtu < mtu)
        return lb_bad_input_at(error, place, "the ring's frames need an MTU of %u; raise 'mtu'",
                               mtu);
    return lb_check_link_at(topology, &topology->awg.parameters, place, error);
}

/* Every key has a default, so the section may be empty. */
static bool expand(lb_topology *topology, const lb_topology_file *file, lb_error *error)
{
    const lb_value *value = lb_map_value(file->root, file_key.name);
    lb_awg_network *awg = &topology->awg;
    awg->node = LB_NO_NODE;
    if (!value)
        return true;
    *awg = defaults;
    bool read = value->kind == LB_VALUE_NOTHING ||
                (lb_key_expect(&file_key, value, LB_VALUE_MAP, error) &&
                 lb_section_read_among(&section, file->sections, value, awg, error));
    if (!read || !check_fit(topology, value, error))
        return false;
    awg->model.rate = awg->parameters.rate;
    awg->model.delay = awg->parameters.delay;
    awg->model.jitter = awg->parameters.jitter;
    awg->model.queue = lb_link_parameters_queue(&awg->parameters);

    awg->node = lb_topology_add_switch(topology, LB_NODE_AWG_ROUTER, "a0", 0, topology->host_count);
    awg->first_link = topology->link_count;
    for (uint32_t host = 0; host < topology->host_count; host++)
        lb_topology_add_link(topology, LB_LINK_AWG, awg->parameters, lb_host_end(host, "awg", 0, 0),
                             lb_switch_end(awg->node, host + 1));
    return true;
}

const lb_link *lb_topology_awg_link(const lb_topology *topology, uint32_t host)
{
    return &topology->links[topology->awg.first_link + host];
}

static json_t *rate_json(uint64_t rate)
{
    return rate == LB_RATE_UNLIMITED ? json_null() : json_integer((json_int_t)rate);
}

static json_t *to_json(const lb_topology *topology)
{
    const lb_awg_network *awg = &topology->awg;
    const lb_awg *model = &awg->model;
    if (awg->node == LB_NO_NODE)
        return json_null();
    return lb_link_parameters_add_json(
        &awg->parameters,
        json_pack("{sI si sf sf so so sf sI}", "frame", (json_int_t)model->frame,
                  "frames_per_token", (int)model->frames_per_token, "hop_delay_seconds",
                  (double)model->hop_delay / LB_SECOND, "fibre_metres", (double)model->fibre / 1000,
                  "write", rate_json(model->write), "read", rate_json(model->read),
                  "access_seconds", (double)model->access / LB_SECOND, "memory",
                  (json_int_t)model->memory));
}

static void print(const lb_topology *topology, FILE *out)
{
    const lb_awg *model = &topology->awg.model;
    if (topology->awg.node != LB_NO_NODE)
        fprintf(out, "  awg: %s, frames of %s, boards of %s that write at %s and read at %s\n",
                lb_link_parameters_describe(&topology->awg.parameters).text,
                lb_format_bytes(model->frame).text, lb_format_bytes(model->memory).text,
                lb_format_rate(model->write).text, lb_format_rate(model->read).text);
}

const lb_network_kind lb_network_awg = {
    .name = "awg",
    .switch_kind = LB_NODE_AWG_ROUTER,
    .keys = &file_key,
    .key_count = 1,
    .section = &section,
    .link_kinds = link_kinds,
    .link_kind_count = LB_COUNT(link_kinds),
    .expand = expand,
    .json = to_json,
    .print = print,
};
