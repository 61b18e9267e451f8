#include "controller/planner/user_planner.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/memory.h"
#include "topologies/model/attachment.h"

json_t *lb_user_planner_call(lb_channel *planner, json_t *request, lb_error *error)
{
    static unsigned calls;
    json_t *serial = json_sprintf("%d-%u", getpid(), calls++);
    json_object_set(request, "serial", serial);
    json_t *reply = NULL;
    bool is_alive = lb_channel_send(planner, request, error);
    while (is_alive && !json_equal(json_object_get(reply, "serial"), serial)) {
        json_decref(reply);
        is_alive = lb_channel_receive(planner, LB_NEVER, &reply, error);
    }
    json_decref(request);
    json_decref(serial);
    if (is_alive && lb_reply_ok(reply, error))
        return reply;
    json_decref(reply);
    return NULL;
}

static json_t *question_json(const lb_planner_question *question)
{
    const lb_plan_resources *resources = question->resources;
    const lb_node *nodes = resources->topology->nodes;
    const lb_demand *demand = question->demand;
    json_t *ports = json_object();
    json_t *circuits = json_array();
    json_t *transfers = json_array();
    for (uint32_t node = 0; node < resources->topology->node_count; node++)
        if (nodes[node].optical_ports || (node < resources->topology->host_count &&
                                          lb_attachment_of(resources->topology)->at_hosts))
            json_object_set_new(ports, nodes[node].name,
                                json_integer(lb_ports_of(resources, node)));
    for (size_t i = 0; resources->present && i < resources->present->circuit_count; i++) {
        lb_host_pair ends = resources->present->circuits[i];
        json_array_append_new(circuits, json_pack("[ss]", nodes[ends.a].name, nodes[ends.b].name));
    }
    for (size_t i = 0; i < demand->count; i++) {
        const lb_transfer *each = &demand->transfers[i];
        if (each->eligibility != LB_TREE_ONLY)
            json_array_append_new(transfers, json_pack("[ssf]", nodes[each->from].name,
                                                       nodes[each->to].name, each->bytes));
    }
    return json_pack("{ss so sI so so sI sI}", "op", "plan", "ports", ports, "budget",
                     (json_int_t)resources->budget, "circuits", circuits, "demand", transfers,
                     "now_ns", (json_int_t)question->now, "period_ns",
                     (json_int_t)question->period);
}

static bool read_circuit(const lb_plan_resources *resources, const json_t *names, uint32_t *used,
                         lb_splits *splits, lb_error *error)
{
    const lb_topology *topology = resources->topology;
    uint32_t ends[2];
    for (size_t end = 0; end < 2; end++) {
        const char *name = json_string_value(json_array_get(names, end));
        if (!lb_topology_circuit_end(topology, name ? name : "", &ends[end], error))
            return false;
    }
    lb_host_pair pair = {ends[0], ends[1]};
    if (pair.a == pair.b)
        return lb_bad_input(error, "it joins %s to itself; leave it out",
                            topology->nodes[pair.a].name);
    if (lb_splits_has(splits, pair) && !lb_circuit_may_repeat(topology, pair))
        return lb_bad_input(error, "%s and %s are joined already; a circuit serves both directions",
                            topology->nodes[pair.a].name, topology->nodes[pair.b].name);
    for (size_t end = 0; end < 2; end++)
        if (used[ends[end]]++ == lb_ports_of(resources, ends[end]))
            return lb_bad_input(error, "%s has no optical port left, of %u; see network.ports",
                                topology->nodes[ends[end]].name, lb_ports_of(resources, ends[end]));
    if (!lb_has_wavelength(resources, splits, pair))
        return lb_refuse_wavelength(topology, pair, error);
    lb_splits_add_circuit(splits, pair);
    return true;
}

static bool read_circuits(const lb_plan_resources *resources, json_t *list,
                          lb_planner_answer *answer, lb_error *error)
{
    uint32_t *used = lb_calloc(resources->topology->node_count, sizeof *used);
    bool fits = true;
    for (size_t i = 0; fits && i < json_array_size(list); i++)
        fits = read_circuit(resources, json_array_get(list, i), used, &answer->splits, error) ||
               lb_bad_input(error, "circuit %zu of the answer: %s", i + 1, error->text);
    free(used);
    return fits && (json_array_size(list) <= resources->budget ||
                    lb_bad_input(error,
                                 "the answer has %zu circuits, and the budget is %u; see "
                                 "network.budget",
                                 json_array_size(list), resources->budget));
}

static bool read_routes(const lb_plan_resources *resources, json_t *list, lb_planner_answer *answer,
                        lb_error *error)
{
    lb_host_routes routes;
    bool fits = lb_host_routes_parse(resources->topology, list, &routes, error);
    lb_host_routes_clear(&routes);
    answer->routes = json_incref(list);
    return fits;
}

static bool read_schedule(const lb_plan_resources *resources, json_t *json,
                          lb_planner_answer *answer, lb_error *error)
{
    answer->schedule = json_incref(json);
    return lb_schedule_parse(resources->topology, resources->budget, json, &answer->splits.schedule,
                             error);
}

static bool check_ports_are_free(const lb_planner_question *question,
                                 const lb_planner_answer *answer, lb_error *error)
{
    bool is_scheduled = answer->schedule ? answer->splits.schedule.slices : question->is_scheduled;
    return !is_scheduled || answer->splits.circuit_count == 0 ||
           lb_bad_input(error, "a schedule takes all optical ports; return [], or end it with "
                               "network.set_schedule([])");
}

/* Each part of a reply has its "value", and the "place" in the file that has given it. */
static const struct {
    const char *key;
    bool (*read)(const lb_plan_resources *, json_t *, lb_planner_answer *, lb_error *);
} parts[] = {{"routes", read_routes}, {"schedule", read_schedule}, {"circuits", read_circuits}};

bool lb_user_planner_ask(lb_channel *planner, const lb_planner_question *question,
                         lb_planner_answer *answer, lb_error *error)
{
    *answer = (lb_planner_answer){.splits.shortest_paths = true};
    json_t *reply = lb_user_planner_call(planner, question_json(question), error);
    bool fits = reply;
    for (size_t i = 0; fits && i < LB_COUNT(parts); i++) {
        json_t *value = NULL;
        const char *place = NULL;
        if (json_unpack(reply, "{s{so ss}}", parts[i].key, "value", &value, "place", &place) == 0)
            fits = (parts[i].read(question->resources, value, answer, error) &&
                    check_ports_are_free(question, answer, error)) ||
                   lb_bad_input(error, "%s: %s", place, error->text);
    }
    json_decref(reply);
    if (!fits)
        lb_planner_answer_clear(answer);
    return fits;
}

void lb_planner_answer_clear(lb_planner_answer *answer)
{
    lb_splits_clear(&answer->splits);
    json_decref(answer->routes);
    json_decref(answer->schedule);
    *answer = (lb_planner_answer){0};
}
