#include "controller/planner/plan_file.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/suggest.h"
#include "controller/planner/csv_reader.h"
#include "topologies/model/attachment.h"

#define FORMAT 1

json_t *lb_plan_json(const lb_topology *topology, const lb_plan *plan)
{
    const lb_node *nodes = topology->nodes;
    const lb_splits *splits = &plan->splits;
    json_t *circuits = json_array();
    json_t *placement = json_array();
    json_t *shares = json_array();
    for (size_t i = 0; i < splits->circuit_count; i++)
        json_array_append_new(circuits, json_pack("[ss]", nodes[splits->circuits[i].a].name,
                                                  nodes[splits->circuits[i].b].name));
    for (uint32_t rank = 0; rank < plan->ranks; rank++)
        json_array_append_new(placement, json_string(nodes[plan->hosts[rank]].name));
    for (size_t i = 0; i < splits->share_count; i++) {
        const lb_share *each = &splits->shares[i];
        json_array_append_new(shares, json_pack("{ss ss ss sf}", "from", nodes[each->from].name,
                                                "to", nodes[each->to].name, "relay",
                                                nodes[each->relay].name, "share", each->share));
    }
    json_t *schedule =
        splits->schedule.slices ? lb_schedule_json(topology, &splits->schedule) : NULL;
    json_t *routes = plan->routes.count ? lb_host_routes_json(topology, &plan->routes) : NULL;
    return json_pack("{si ss sb so so so so* so*}", "format", FORMAT, "method", lb_plan_name(plan),
                     "shortest_paths", splits->shortest_paths, "circuits", circuits, "placement",
                     placement, "shares", shares, "schedule", schedule, "routes", routes);
}

typedef struct {
    const lb_topology *topology;
    lb_plan *plan;
    uint32_t *ports, *slots; /* taken, by host */
    lb_crossings crossings;
} parser;

static bool read_host(const parser *file, const json_t *name, uint32_t *host, lb_error *error)
{
    if (!json_is_string(name))
        return lb_bad_input(error, "a host is missing; write its name, such as \"h0\"");
    return lb_topology_host(file->topology, json_string_value(name), host, error);
}

static bool read_circuit(parser *file, const json_t *entry, lb_error *error)
{
    const lb_topology *topology = file->topology;
    const lb_splits *splits = &file->plan->splits;
    uint32_t ends[2];
    if (json_array_size(entry) != 2)
        return lb_bad_input(
            error, "a circuit is a list of two %s, such as %s", lb_attachment_of(topology)->ends,
            lb_attachment_of(topology)->at_leaves ? "[\"s0\", \"s1\"]" : "[\"h0\", \"h4\"]");
    for (size_t end = 0; end < 2; end++) {
        const json_t *name = json_array_get(entry, end);
        if (json_is_string(name)
                ? !lb_topology_circuit_end(topology, json_string_value(name), &ends[end], error)
                : !read_host(file, name, &ends[end], error))
            return false;
        const lb_node *node = &topology->nodes[ends[end]];
        if (file->ports[ends[end]]++ == node->optical_ports)
            return lb_bad_input(error, "%s has no free optical port; connect another %s",
                                node->name, node->kind == LB_NODE_HOST ? "host" : "switch");
    }
    lb_host_pair pair = {ends[0], ends[1]};
    if (pair.a == pair.b || (lb_splits_has(splits, pair) && !lb_circuit_may_repeat(topology, pair)))
        return lb_bad_input(error, "it joins a %s to itself, or repeats a circuit; delete it",
                            pair.a < topology->host_count ? "host" : "switch");
    if (lb_wavelengths_left(topology, splits->circuits, splits->circuit_count, pair) == 0)
        return lb_refuse_wavelength(topology, pair, error);
    lb_splits_add_circuit(&file->plan->splits, pair);
    return true;
}

static bool read_place(parser *file, const json_t *entry, lb_error *error)
{
    uint32_t *host = &file->plan->hosts[file->plan->ranks++];
    return read_host(file, entry, host, error) &&
           (file->slots[*host]++ < file->topology->slots ||
            lb_bad_input(error, "h%u has no free slot, as 'slots' is %u; choose another host",
                         *host, file->topology->slots));
}

static bool read_share(parser *file, const json_t *entry, lb_error *error)
{
    lb_share share = {.share = json_number_value(json_object_get(entry, "share"))};
    if (!read_host(file, json_object_get(entry, "from"), &share.from, error) ||
        !read_host(file, json_object_get(entry, "to"), &share.to, error) ||
        !read_host(file, json_object_get(entry, "relay"), &share.relay, error))
        return false;
    if (share.share <= 0 || share.share > 1)
        return lb_bad_input(error, "\"share\" must be a number above 0, and 1 at most");
    if (lb_topology_leaf(file->topology, share.from) ==
            lb_topology_leaf(file->topology, share.to) &&
        (share.relay != share.from || !lb_crossing_between(&file->crossings, share.from, share.to)))
        return lb_bad_input(error,
                            "inside a leaf, the relay must be h%u itself, with a circuit to h%u",
                            share.from, share.to);
    if (lb_topology_leaf(file->topology, share.from) !=
            lb_topology_leaf(file->topology, share.relay) ||
        !lb_crossing_from(&file->crossings, share.relay, share.to))
        return lb_bad_input(
            error, "the relay must be on the leaf of h%u, with a circuit to the leaf of h%u",
            share.from, share.to);
    lb_splits_add_share(&file->plan->splits, share);
    return true;
}

static bool read_list(parser *file, const json_t *root, const char *key,
                      bool (*read)(parser *, const json_t *, lb_error *), lb_error *error)
{
    const json_t *list = json_object_get(root, key);
    if (list && !json_is_array(list))
        return lb_bad_input(error, "\"%s\" must be a list", key);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!read(file, json_array_get(list, i), error))
            return lb_bad_input(error, "%s[%zu]: %s", key, i, error->text);
    return true;
}

static bool check_sums(lb_splits *splits, lb_error *error)
{
    lb_splits_sort(splits);
    double sum = 0;
    for (size_t i = 0; i < splits->share_count; i++) {
        const lb_share *each = &splits->shares[i];
        bool same = i > 0 && each[-1].from == each->from && each[-1].to == each->to;
        sum = each->share + (same ? sum : 0);
        if (sum > 1 + 1e-6)
            return lb_bad_input(error,
                                "the shares from h%u to h%u add up to more than 1; lower them",
                                each->from, each->to);
    }
    return true;
}

/* Other keys are ignored, but a misspelt one would silently drop a part of the plan. */
static bool check_keys(const json_t *root, lb_error *error)
{
    static const char *const known[] = {"format",    "method", "shortest_paths", "circuits",
                                        "placement", "shares", "schedule",       "routes"};
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach ((json_t *)root, key, value) {
        const char *near = lb_suggest(key, known, LB_COUNT(known));
        if (near && !json_object_get(root, near))
            return lb_bad_input(error, "a plan has no key \"%s\"; did you mean \"%s\"?",
                                LB_SHOWN(key), near);
        if (strcmp(key, "method") == 0 && !json_is_string(value) && !json_is_null(value))
            return lb_bad_input(error, "\"method\" must be a name, such as \"balanced\"");
        if (strcmp(key, "format") == 0 && json_is_string(value))
            return lb_bad_input(error, "\"format\" must be the number %d, without quotes", FORMAT);
    }
    return true;
}

static bool read_heading(const json_t *root, uint32_t budget, lb_plan *plan, lb_error *error)
{
    const char *method = json_string_value(json_object_get(root, "method"));
    size_t circuits = json_array_size(json_object_get(root, "circuits"));
    bool shared = json_array_size(json_object_get(root, "shares")) > 0;
    plan->method = json_object_get(root, "schedule") ? LB_PLAN_SCHEDULE
                   : shared                          ? LB_PLAN_BALANCED
                                                     : LB_PLAN_STATIC;
    if (json_number_value(json_object_get(root, "format")) != FORMAT ||
        !(json_object_get(root, "circuits") || json_object_get(root, "schedule")))
        return lb_bad_input(error,
                            "this is no plan with \"format\": %d and \"circuits\"; make one with "
                            "`lambdabed plan --json`",
                            FORMAT);
    if (method && !lb_method_parse(method, &plan->method, error))
        return false;
    plan->file = method && plan->method == LB_PLAN_PYTHON ? lb_strdup(LB_SHOWN_PATH(method)) : NULL;
    bool splits_traffic = lb_planner_of(plan->method)->splits_traffic;
    if (lb_method_is_live(plan->method) || (shared && !splits_traffic))
        return lb_bad_input(error, "a plan of the method %s %s; leave \"method\" out", method,
                            shared ? "has no shares" : "cannot be stored");
    const json_t *shortest = json_object_get(root, "shortest_paths");
    plan->splits.shortest_paths = json_is_true(shortest) || !splits_traffic;
    if (shortest && !json_is_boolean(shortest))
        return lb_bad_input(error, "\"shortest_paths\" must be true or false, without quotes");
    if (shared && plan->splits.shortest_paths)
        return lb_bad_input(error,
                            "messages follow either \"shares\" or \"shortest_paths\"; delete one");
    return circuits <= budget ||
           lb_bad_input(error, "the plan has %zu circuits, and the budget is %u; raise --circuits",
                        circuits, budget);
}

static bool read_schedule(const parser *file, const json_t *root, uint32_t budget, lb_error *error)
{
    const json_t *schedule = json_object_get(root, "schedule");
    lb_plan *plan = file->plan;
    if (!schedule)
        return true;
    if (!(lb_planner_of(plan->method)->makes_schedule || plan->file) ||
        plan->splits.circuit_count > 0)
        return lb_bad_input(error, "a \"schedule\" takes all optical ports; leave out \"method\" "
                                   "and \"circuits\", or delete it");
    return lb_schedule_parse(file->topology, budget, schedule, &plan->splits.schedule, error) ||
           lb_bad_input(error, "schedule: %s", error->text);
}

static bool read_plan(parser *file, const json_t *root, uint32_t budget, lb_error *error)
{
    lb_plan *plan = file->plan;
    plan->hosts =
        lb_calloc(json_array_size(json_object_get(root, "placement")) + 1, sizeof(uint32_t));
    if (!check_keys(root, error) || !read_heading(root, budget, plan, error) ||
        !read_list(file, root, "circuits", read_circuit, error) ||
        !read_schedule(file, root, budget, error) ||
        !read_list(file, root, "placement", read_place, error))
        return false;
    const json_t *routes = json_object_get(root, "routes");
    if (routes && !lb_host_routes_parse(file->topology, routes, &plan->routes, error))
        return false;
    if (lb_circuits_are_switched(file->topology))
        return json_array_size(json_object_get(root, "shares")) == 0 ||
               lb_bad_input(error, "under attach: %s no host relays; delete \"shares\"",
                            lb_attachment_of(file->topology)->name);
    file->crossings =
        lb_crossings_of(file->topology, plan->splits.circuits, plan->splits.circuit_count);
    return read_list(file, root, "shares", read_share, error) && check_sums(&plan->splits, error);
}

bool lb_plan_load(const char *path, const lb_topology *topology, uint32_t budget, lb_plan *plan,
                  lb_error *error)
{
    *plan = (lb_plan){0};
    size_t size = 0;
    char *text = lb_csv_load(path, &size, error);
    if (!text)
        return false;
    json_error_t fault;
    json_t *root = json_loadb(text, size, JSON_REJECT_DUPLICATES, &fault);
    free(text);
    if (!root)
        return lb_bad_input(
            error, "%s:%d:%d: %s; a plan is JSON, as `lambdabed plan --json` prints it",
            LB_SHOWN_PATH(path), fault.line, fault.column, LB_SHOWN_PATH(fault.text));
    parser file = {.topology = topology,
                   .plan = plan,
                   .ports = lb_calloc(topology->node_count, sizeof(uint32_t)),
                   .slots = lb_calloc(topology->host_count, sizeof(uint32_t))};
    bool read = read_plan(&file, root, budget, error) ||
                lb_bad_input(error, "%s: %s", LB_SHOWN_PATH(path), error->text);
    if (!read)
        lb_plan_clear(plan);
    free(file.ports);
    free(file.slots);
    free(file.crossings.all);
    json_decref(root);
    return read;
}
