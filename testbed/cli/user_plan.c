#include "testbed/cli/user_plan.h"

#include "common/memory.h"
#include "common/printable.h"
#include "controller/planner/place_ranks.h"
#include "controller/planner/plan_file.h"
#include "controller/planner/user_planner.h"
#include "testbed/cli/planning.h"

static const char *file_of(const lb_arguments *arguments)
{
    const char *path = arguments->options[LB_OPTION_PLAN];
    return path ? path : arguments->options[LB_OPTION_METHOD];
}

static bool start_planner(const lb_arguments *arguments, const lb_topology *topology,
                          lb_planner_process *process, lb_error *error)
{
    lb_time timeout = 0;
    return lb_needs_optics(LB_SHOWN_PATH(file_of(arguments)), topology, error) &&
           lb_arguments_duration(arguments, LB_OPTION_PLAN_TIMEOUT, &timeout, error) &&
           lb_planner_process_start(file_of(arguments), topology,
                                    timeout ? timeout : LB_DEFAULT_PLAN_TIMEOUT, process, error);
}

bool lb_user_plan_make(const lb_arguments *arguments, const lb_topology *topology,
                       const lb_traffic *traffic, lb_plan_request request, lb_plan *plan,
                       lb_error *error)
{
    lb_planner_process process;
    if (!lb_plan_check_request(topology, traffic, request, error) ||
        !start_planner(arguments, topology, &process, error))
        return false;
    *plan = (lb_plan){.method = LB_PLAN_PYTHON,
                      .file = lb_strdup(LB_SHOWN_PATH(file_of(arguments))),
                      .ranks = traffic->ranks,
                      .hosts = lb_place_in_order(topology, traffic->ranks)};
    lb_demand demand =
        lb_demand_of(topology, lb_method_rule(topology, plan->method), traffic, plan->hosts, NULL);
    lb_plan_resources resources = {.topology = topology, .budget = request.budget};
    lb_planner_answer answer;
    bool made =
        lb_user_planner_ask(process.channel,
                            &(lb_planner_question){.resources = &resources, .demand = &demand},
                            &answer, error) &&
        (!answer.routes || lb_host_routes_parse(topology, answer.routes, &plan->routes, error));
    plan->splits = answer.splits;
    answer.splits = (lb_splits){0};
    lb_planner_answer_clear(&answer);
    lb_demand_clear(&demand);
    lb_planner_process_end(&process);
    return made;
}

bool lb_user_plan_has_metrics(const lb_topology *topology, const lb_plan *plan)
{
    if (!plan->file)
        return true;
    for (size_t i = 0; i < plan->splits.circuit_count; i++) {
        lb_host_pair ends = plan->splits.circuits[i];
        if (ends.a < topology->host_count && ends.b < topology->host_count &&
            lb_topology_leaf(topology, ends.a) == lb_topology_leaf(topology, ends.b))
            return false;
    }
    return plan->routes.count == 0 && plan->splits.schedule.slices == 0;
}

void lb_user_plan_show(const lb_arguments *arguments, const lb_topology *topology,
                       const lb_plan *plan)
{
    const lb_splits *splits = &plan->splits;
    if (arguments->options[LB_OPTION_JSON]) {
        json_t *whole = lb_plan_json(topology, plan);
        lb_print_json(whole);
        json_decref(whole);
        return;
    }
    printf("method        %s\nranks         %u\n", lb_plan_name(plan), plan->ranks);
    if (splits->schedule.slices) {
        printf("schedule      %s\n", lb_schedule_describe(topology, &splits->schedule).text);
        lb_schedule_print_slices(topology, &splits->schedule, stdout);
    }
    printf("circuits      %zu", splits->circuit_count);
    for (size_t i = 0; i < splits->circuit_count; i++)
        printf(" %s-%s", topology->nodes[splits->circuits[i].a].name,
               topology->nodes[splits->circuits[i].b].name);
    printf("\nroutes        %zu of the planner's own\n", plan->routes.count);
    printf("estimate      none, as it has routes, a schedule or a circuit inside a leaf; run it\n");
}

static bool plan_for_traffic(const lb_arguments *arguments, lb_cluster_spec *spec, lb_error *error)
{
    lb_traffic traffic = {0};
    lb_plan_request request = {.method = LB_PLAN_PYTHON, .budget = spec->circuits};
    bool made =
        lb_plan_from_arguments(arguments, spec->topology, request, &traffic, &spec->plan, error);
    lb_traffic_clear(&traffic);
    return made;
}

static bool start_live_planner(const lb_arguments *arguments, lb_cluster_spec *spec,
                               lb_error *error)
{
    if (arguments->options[LB_OPTION_PLACE])
        return lb_bad_input(error, "a planner in Python places no ranks; leave out --place");
    spec->plan = (lb_plan){.method = LB_PLAN_PYTHON_LIVE,
                           .file = lb_strdup(LB_SHOWN_PATH(file_of(arguments)))};
    return start_planner(arguments, spec->topology, &spec->planner, error);
}

bool lb_user_plan_choose(const lb_arguments *arguments, lb_cluster_spec *spec, lb_error *error)
{
    spec->plan_is_stored = arguments->options[LB_OPTION_TRAFFIC];
    if ((spec->plan_is_stored ? plan_for_traffic : start_live_planner)(arguments, spec, error))
        return true;
    lb_plan_clear(&spec->plan);
    return lb_bad_input(error, "%s\nverdict: failed; nothing was run", error->text);
}
