/* lambdabed-controller: the OpenFlow controller of one cluster. The testbed starts it. */
#include <getopt.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "common/log.h"
#include "common/membership.h"
#include "common/memory.h"
#include "common/units.h"
#include "controller/api/api.h"
#include "controller/packet/failover.h"
#include "controller/planner/plan_file.h"
#include "controller/user_planning.h"

#define USAGE                                                                                      \
    "usage: lambdabed-controller --topology FILE --state FILE --counters FILE --openflow-fd N "    \
    "--control-fd N [--link-log FILE --namespaces FOLDER] "                                        \
    "[--circuits N] [--plan METHOD] [--plan-file FILE [--traffic FILE]] "                          \
    "[--planner-fd N --planner-failure FILE] [--class-owner UID]"

enum {
    TOPOLOGY,
    STATE,
    COUNTERS,
    OPENFLOW_FD,
    CONTROL_FD,
    REQUIRED_OPTIONS,
    CIRCUITS = REQUIRED_OPTIONS,
    PLAN,
    PLAN_FILE,
    TRAFFIC,
    PLANNER_FD,
    PLANNER_FAILURE,
    LINK_LOG,
    NAMESPACES,
    CLASS_OWNER,
    OPTIONS,
};

static const struct option options[OPTIONS + 1] = {
    [TOPOLOGY] = {"topology", required_argument, NULL, TOPOLOGY},
    [STATE] = {"state", required_argument, NULL, STATE},
    [OPENFLOW_FD] = {"openflow-fd", required_argument, NULL, OPENFLOW_FD},
    [CONTROL_FD] = {"control-fd", required_argument, NULL, CONTROL_FD},
    [CIRCUITS] = {"circuits", required_argument, NULL, CIRCUITS},
    [PLAN] = {"plan", required_argument, NULL, PLAN},
    [PLAN_FILE] = {"plan-file", required_argument, NULL, PLAN_FILE},
    [TRAFFIC] = {"traffic", required_argument, NULL, TRAFFIC},
    [LINK_LOG] = {"link-log", required_argument, NULL, LINK_LOG},
    [NAMESPACES] = {"namespaces", required_argument, NULL, NAMESPACES},
    [PLANNER_FD] = {"planner-fd", required_argument, NULL, PLANNER_FD},
    [PLANNER_FAILURE] = {"planner-failure", required_argument, NULL, PLANNER_FAILURE},
    [COUNTERS] = {"counters", required_argument, NULL, COUNTERS},
    [CLASS_OWNER] = {"class-owner", required_argument, NULL, CLASS_OWNER},
};

static bool read_options(int argc, char **argv, const char **values, lb_error *error)
{
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option >= OPTIONS)
            return lb_bad_input(error, USAGE);
        values[option] = optarg;
    }
    for (size_t i = 0; i < REQUIRED_OPTIONS; i++)
        if (!values[i])
            return lb_bad_input(error, "--%s is missing; " USAGE, options[i].name);
    return (optind == argc && !values[PLANNER_FD] == !values[PLANNER_FAILURE] &&
            !values[LINK_LOG] == !values[NAMESPACES]) ||
           lb_bad_input(error, USAGE);
}

static bool read_number(const char *const *values, size_t option, uint32_t *number, lb_error *error)
{
    return lb_parse_count(values[option], 0, INT32_MAX, number, error) ||
           lb_bad_input(error, "--%s: %s", options[option].name, error->text);
}

static bool read_socket(const char *const *values, size_t option, int *fd, lb_error *error)
{
    int listening = 0;
    socklen_t size = sizeof listening;
    uint32_t number = 0;
    if (!read_number(values, option, &number, error))
        return false;
    *fd = (int)number;
    if (getsockopt(*fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) != 0 || !listening)
        return lb_bad_input(error, "--%s %d is not a listening socket", options[option].name, *fd);
    return true;
}

static bool read_plan(const char *const *values, lb_controller_settings *settings, lb_error *error)
{
    lb_plan *plan = &settings->plan;
    if (values[PLANNER_FD]) {
        plan->method = LB_PLAN_PYTHON_LIVE;
        return true;
    }
    if (values[PLAN_FILE])
        return lb_plan_load(values[PLAN_FILE], settings->topology, settings->budget, plan, error) &&
               (!values[TRAFFIC] || lb_traffic_load(values[TRAFFIC], &plan->traffic, error));
    if (!lb_method_parse(values[PLAN] ? values[PLAN] : "static", &plan->method, error))
        return lb_bad_input(error, "--plan: %s", error->text);
    const lb_planner *planner = lb_planner_of(plan->method);
    settings->standing = planner->uses_standing;
    return !planner->needs_traffic ||
           lb_bad_input(error, "--plan %s needs --plan-file", values[PLAN]);
}

static bool read_settings(const char *const *values, lb_controller_settings *settings,
                          lb_error *error)
{
    const lb_topology *topology = settings->topology;
    settings->budget = topology->optical.circuits;
    if (values[CIRCUITS] && !read_number(values, CIRCUITS, &settings->budget, error))
        return false;
    if (settings->budget > 0 && topology->optical.node == LB_NO_NODE)
        return lb_bad_input(error, "%s has no optical network; leave out --circuits",
                            topology->name);
    settings->state_path = values[STATE];
    settings->counters_path = values[COUNTERS];
    if (!read_plan(values, settings, error))
        return false;
    return read_socket(values, OPENFLOW_FD, &settings->openflow_fd, error);
}

/* Every rank keeps a connection. */
static void allow_many_clients(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static struct event_base *new_precise_loop(void)
{
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME |
                                      EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    return base;
}

static void on_terminate(evutil_socket_t number, short what, void *base)
{
    (void)number, (void)what;
    event_base_loopbreak(base);
}

static void on_rerouted(void *controller)
{
    lb_controller_program_packet_switches(controller);
}

static bool serve(struct event_base *base, const lb_controller_settings *settings,
                  lb_failover_settings routes, int control_fd, const char *const *values,
                  lb_error *error)
{
    uint32_t planner_fd = 0;
    uid_t class_owner = 0;
    if ((values[PLANNER_FD] && !read_number(values, PLANNER_FD, &planner_fd, error)) ||
        !lb_parse_class_owner(values[CLASS_OWNER], &class_owner, error))
        return false;
    lb_controller *controller = lb_controller_new(base, settings, error);
    if (!controller)
        return false;
    lb_api *api = lb_api_new(base, control_fd, controller, class_owner);
    lb_user_planning *planning =
        values[PLANNER_FD]
            ? lb_user_planning_new(controller, (int)planner_fd, values[PLANNER_FAILURE])
            : NULL;
    routes.context = controller;
    lb_failover *failover = lb_failover_new(base, routes, error);
    bool served =
        failover && (event_base_dispatch(base) == 0 || lb_fail(error, "the event loop failed"));
    lb_failover_free(failover);
    lb_api_free(api);
    lb_user_planning_free(planning);
    lb_controller_free(controller);
    return served;
}

static bool run(lb_topology *topology, const char *const *values, lb_error *error)
{
    lb_controller_settings settings = {
        .topology = topology,
        .counters = lb_counters_map(values[COUNTERS], topology, false, error)};
    int control_fd = -1;
    if (!settings.counters || !read_settings(values, &settings, error) ||
        !read_socket(values, CONTROL_FD, &control_fd, error))
        return false;
    allow_many_clients();
    signal(SIGPIPE, SIG_IGN);
    struct event_base *base = new_precise_loop();
    if (!base)
        return lb_fail(error, "cannot make an event loop");
    struct event *terminate = evsignal_new(base, SIGTERM, on_terminate, base);
    event_add(terminate, NULL);
    lb_failover_settings routes = {topology, values[LINK_LOG], values[NAMESPACES],
                                   .rerouted = on_rerouted};
    bool served = serve(base, &settings, routes, control_fd, values, error);
    event_free(terminate);
    event_base_free(base);
    settings.plan.splits = (lb_splits){0}; /* The controller has taken them over. */
    lb_plan_clear(&settings.plan);
    return served;
}

int main(int argc, char **argv)
{
    const char *values[OPTIONS] = {0};
    lb_error error;
    lb_topology *topology = read_options(argc, argv, values, &error)
                                ? lb_topology_load(values[TOPOLOGY], &error)
                                : NULL;
    bool served = topology && run(topology, values, &error);
    if (topology)
        lb_topology_free(topology);
    if (served)
        return 0;
    lb_log("%s", error.text);
    return error.bad_input ? 2 : 1;
}
