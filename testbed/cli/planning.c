#include "testbed/cli/planning.h"

#include "common/log.h"
#include "common/units.h"
#include "controller/planner/plan_file.h"
#include "testbed/cli/user_plan.h"

bool lb_needs_optics(const char *option, const lb_topology *topology, lb_error *error)
{
    return topology->optical.node != LB_NO_NODE ||
           lb_bad_input(error,
                        "%s: %s has no optical network; add an `optical` section to the file, or "
                        "leave the option out",
                        option, topology->name);
}

bool lb_budget_from_arguments(const lb_arguments *arguments, const lb_topology *topology,
                              uint32_t *budget, lb_error *error)
{
    const char *text = arguments->options[LB_OPTION_CIRCUITS];
    *budget = topology->optical.circuits;
    return !text || (lb_needs_optics("--circuits", topology, error) &&
                     (lb_parse_count(text, 0, LB_MAX_CIRCUITS, budget, error) ||
                      lb_bad_input(error, "--circuits: %s", error->text)));
}

static bool fits_standing(const lb_topology *topology, lb_plan_request request, lb_error *error)
{
    const lb_circuit_schedule *schedule = topology->optical.schedule;
    size_t count =
        schedule ? lb_schedule_largest_matching(schedule) : topology->optical.connect_count;
    return !lb_planner_of(request.method)->uses_standing || request.budget >= count ||
           lb_bad_input(error,
                        "--circuits %u is too few for the %zu %s circuits of %s; raise it, or "
                        "choose another method, such as none",
                        request.budget, count, schedule ? "scheduled" : "standing", topology->name);
}

bool lb_plan_from_arguments(const lb_arguments *arguments, const lb_topology *topology,
                            lb_plan_request request, lb_traffic *traffic, lb_plan *plan,
                            lb_error *error)
{
    const char *path = arguments->options[LB_OPTION_TRAFFIC];
    request.may_move_ranks = arguments->options[LB_OPTION_PLACE];
    if (!path)
        return lb_bad_input(
            error,
            "%s plans from a program's messages; add --traffic CSV, which a run with "
            "--profile writes",
            lb_method_name(request.method));
    return fits_standing(topology, request, error) && lb_input_begin(error) &&
           lb_input_end(path, lb_traffic_load(path, traffic, error), error) &&
           (request.method == LB_PLAN_PYTHON
                ? lb_user_plan_make(arguments, topology, traffic, request, plan, error)
                : lb_plan_make(topology, traffic, request, plan, error));
}

lb_plan_method lb_default_method(const lb_topology *topology)
{
    return topology->optical.schedule ? LB_PLAN_SCHEDULE : LB_DEFAULT_METHOD;
}

static bool choose_method(const lb_arguments *arguments, const lb_topology *topology,
                          lb_plan_method *method, lb_error *error)
{
    const char *text = arguments->options[LB_OPTION_PLAN];
    *method = arguments->options[LB_OPTION_TRAFFIC] ? lb_default_method(topology)
              : topology->optical.connect_count || topology->optical.schedule ? LB_PLAN_STATIC
                                                                              : LB_PLAN_ONLINE;
    return !text || lb_method_parse(text, method, error) ||
           lb_bad_input(error, "--plan: %s", error->text);
}

bool lb_check_plan_options(const lb_arguments *arguments, const lb_topology *topology,
                           lb_error *error)
{
    const char *const *options = arguments->options;
    if (options[LB_OPTION_PLAN_FILE] &&
        (options[LB_OPTION_TRAFFIC] || options[LB_OPTION_PLACE] || options[LB_OPTION_PLAN]))
        return lb_bad_input(error,
                            "--plan-file is a whole plan; leave out --plan, --traffic and --place");
    return lb_budget_from_arguments(arguments, topology, &(uint32_t){0}, error) &&
           choose_method(arguments, topology, &(lb_plan_method){0}, error);
}

bool lb_choose_plan(const lb_arguments *arguments, lb_cluster_spec *spec, lb_error *error)
{
    const char *const *options = arguments->options;
    const lb_topology *topology = spec->topology;
    if (!lb_budget_from_arguments(arguments, topology, &spec->circuits, error))
        return false;
    bool planning = options[LB_OPTION_TRAFFIC] || options[LB_OPTION_PLACE];
    spec->plan_is_stored = true;
    const char *path = options[LB_OPTION_PLAN_FILE];
    if (path)
        return lb_input_begin(error) &&
               lb_input_end(path, lb_plan_load(path, topology, spec->circuits, &spec->plan, error),
                            error);
    lb_plan_request request = {.budget = spec->circuits};
    if (!choose_method(arguments, topology, &request.method, error))
        return false;
    if (request.method == LB_PLAN_PYTHON)
        return lb_user_plan_choose(arguments, spec, error);
    if (!lb_planner_of(request.method)->needs_traffic) {
        spec->plan_is_stored = false;
        spec->plan.method = request.method;
        if (planning)
            lb_log("--plan %s makes no use of --traffic or --place",
                   lb_method_name(request.method));
        return fits_standing(topology, request, error);
    }
    lb_traffic traffic = {0};
    bool made = lb_plan_from_arguments(arguments, topology, request, &traffic, &spec->plan, error);
    spec->plan.traffic = traffic;
    if (!made)
        lb_plan_clear(&spec->plan);
    return made;
}
