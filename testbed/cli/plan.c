/* `lambdabed plan`: makes a plan from a traffic file, and prints it with its metrics. It needs
 * no cluster. */
#include "controller/planner/decompose.h"
#include "controller/planner/metrics.h"
#include "controller/planner/plan_file.h"
#include "testbed/cli/planning.h"
#include "testbed/cli/spec.h"
#include "testbed/cli/user_plan.h"
#include "testbed/cli/verbs.h"
#include "topologies/model/attachment.h"

#define CIRCUITS_A_LINE 8

static void print_plan(const lb_topology *topology, const lb_plan *plan,
                       const lb_plan_metrics *metrics)
{
    const lb_splits *splits = &plan->splits;
    size_t moved = 0;
    for (uint32_t rank = 0; rank < plan->ranks; rank++)
        moved += plan->hosts[rank] != rank / topology->slots;
    printf("method        %s\n", lb_plan_name(plan));
    printf("ranks         %u, with %.3g partners each; %zu moved\n", plan->ranks,
           metrics->partners_per_rank, moved);
    printf("circuits      %zu", splits->circuit_count);
    for (size_t i = 0; i < splits->circuit_count; i++)
        printf("%s %s-%s", i % CIRCUITS_A_LINE ? "" : "\n             ",
               topology->nodes[splits->circuits[i].a].name,
               topology->nodes[splits->circuits[i].b].name);
    printf("\nroutes        %s", splits->circuit_count == 0 ? "the tree"
                                 : lb_circuits_are_switched(topology)
                                     ? "by destination, in the switches"
                                 : splits->shortest_paths ? "shortest paths"
                                                          : "shares");
    printf("\ndistance      to partners %.4g on average and %g at most; to all %.4g and %g\n",
           metrics->distance.partners.mean, metrics->distance.partners.max,
           metrics->distance.all.mean, metrics->distance.all.max);
    printf("busiest link  %.4g s; phase by phase, %.4g s\n", metrics->bottleneck_seconds,
           metrics->phased_seconds);
    printf("estimate      %.4g s, with headers and latency\n", metrics->estimated_seconds);
}

static void show(const lb_arguments *arguments, const lb_topology *topology,
                 const lb_traffic *traffic, const lb_plan *plan)
{
    lb_plan_metrics metrics = lb_plan_measure(topology, traffic, plan);
    if (arguments->options[LB_OPTION_JSON]) {
        json_t *whole = lb_plan_json(topology, plan);
        json_object_update_new(whole, lb_record_encode(&lb_plan_metrics_type, &metrics));
        lb_print_json(whole);
        json_decref(whole);
    } else {
        print_plan(topology, plan, &metrics);
    }
    lb_record_clear(&lb_plan_metrics_type, &metrics);
}

static void show_schedule(const lb_arguments *arguments, const lb_plan_resources *resources,
                          const lb_traffic *traffic, const lb_plan *plan)
{
    const lb_topology *topology = resources->topology;
    const lb_circuit_schedule *schedule = &plan->splits.schedule;
    lb_demand demand =
        lb_demand_of(topology, lb_method_rule(topology, plan->method), traffic, plan->hosts, NULL);
    lb_schedule_seconds seconds = lb_schedule_seconds_of(resources, &demand, schedule);
    lb_demand_clear(&demand);
    if (arguments->options[LB_OPTION_JSON]) {
        json_t *whole = lb_plan_json(topology, plan);
        json_object_update_new(whole,
                               json_pack("{sf sf}", "lower_bound_seconds", seconds.lower_bound,
                                         "estimated_seconds", seconds.estimate));
        lb_print_json(whole);
        json_decref(whole);
        return;
    }
    printf("method        %s\n", lb_method_name(plan->method));
    printf("ranks         %u\n", plan->ranks);
    printf("schedule      %s\n", lb_schedule_describe(topology, schedule).text);
    lb_schedule_print_slices(topology, schedule, stdout);
    printf("lower bound   %.4g s, for the messages that take circuits\n", seconds.lower_bound);
    printf("estimate      %.4g s, for those, if all are ready at once\n", seconds.estimate);
}

static bool make_plan(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    const char *method = arguments->options[LB_OPTION_METHOD];
    lb_plan_request request = {.method = LB_DEFAULT_METHOD};
    if (method && !lb_method_parse(method, &request.method, error))
        return lb_bad_input(error, "--method: %s", error->text);
    lb_topology *topology = lb_find_topology(arguments->operands[0], LB_MAX_PLANNED_HOSTS, error);
    if (topology && !method)
        request.method = lb_default_method(topology);
    lb_traffic traffic = {0};
    lb_plan plan = {0};
    bool made = topology && lb_budget_from_arguments(arguments, topology, &request.budget, error) &&
                lb_plan_from_arguments(arguments, topology, request, &traffic, &plan, error);
    if (made && !lb_user_plan_has_metrics(topology, &plan))
        lb_user_plan_show(arguments, topology, &plan);
    else if (made && plan.splits.schedule.slices)
        show_schedule(arguments,
                      &(lb_plan_resources){.topology = topology, .budget = request.budget},
                      &traffic, &plan);
    else if (made)
        show(arguments, topology, &traffic, &plan);
    lb_plan_clear(&plan);
    lb_traffic_clear(&traffic);
    lb_topology_free(topology);
    return made;
}

const lb_verb lb_verb_plan = {
    .name = "plan",
    .usage = "FILE --traffic CSV [OPTIONS]",
    .summary = "Plan circuits, placement and routes for a program's messages",
    .example = "lambdabed plan hybrid-64 --traffic mg.csv --method balanced --circuits 8",
    .options = LB_TAKES(TRAFFIC) | LB_TAKES(METHOD) | LB_TAKES(CIRCUITS) | LB_TAKES(PLACE) |
               LB_TAKES(JSON) | LB_TAKES(PLAN_TIMEOUT),
    .min_operands = 1,
    .max_operands = 1,
    .act = make_plan,
};
