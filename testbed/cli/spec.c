#include "testbed/cli/spec.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "testbed/cli/class_option.h"
#include "testbed/cli/planning.h"
#include "testbed/cluster/search.h"
#include "testbed/init/isolation.h"
#include "testbed/report/report.h"

#define DATAPATH_VARIABLE "LAMBDABED_DATAPATH"

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

/* A shipped file is a part of the program, which may be installed where only root can go. */
lb_topology *lb_find_topology(const char *file, uint32_t max_hosts, lb_error *error)
{
    lb_path folder = lb_installed(LB_DATA_DIR "/topologies");
    lb_path shipped = lb_path_of("%s/%s.yaml", folder.text, file);
    if (!strchr(file, '/') && !is_file(file) && is_file(shipped.text))
        return lb_topology_find(shipped.text, folder.text, max_hosts, error);
    lb_topology *topology =
        lb_input_begin(error) ? lb_topology_find(file, folder.text, max_hosts, error) : NULL;
    lb_input_end(file, topology, error);
    return topology;
}

/* Process ids repeat among containers that share the state folder; the time does not. */
lb_text lb_unique_name(const char *verb)
{
    return lb_sprintf("%s-%d-%06llx", verb, getpid(), (unsigned long long)lb_now() & 0xffffff);
}

static bool choose_dilation(const char *text, lb_cluster_spec *spec, lb_error *error)
{
    spec->dilation = spec->topology->dilation;
    return !text || lb_parse_dilation(text, &spec->dilation, error) ||
           lb_bad_input(error, "--dilation: %s", error->text);
}

/* The variable is for the container, and for running the tests on either datapath. */
static bool choose_datapath(const char *option, lb_cluster_spec *spec, lb_error *error)
{
    const char *text = option ? option : getenv(DATAPATH_VARIABLE);
    return lb_datapath_choose(text && *text ? text : "auto", &spec->datapath, error);
}

static bool choose_owner(lb_cluster_spec *spec, lb_error *error)
{
    if (!lb_user_calling(&spec->owner, error))
        return false;
    spec->rootless = lb_is_rootless(spec->owner);
    return true;
}

static bool choose_state_root(const lb_cluster_spec *spec, lb_error *error)
{
    uid_t owner = spec->owner.uid;
    bool is_for_others = owner != geteuid() || spec->is_class;
    lb_state_root_use(is_for_others ? LB_SYSTEM_STATE_ROOT : lb_state_root_of(owner).text);
    return lb_state_root_prepare(error) && lb_search_check_unique(spec->owner, spec->name, error);
}

/* Takes no time, and gives the same on any machine that has the user's files. */
static lb_topology *read_input(const lb_arguments *arguments, const char *default_name,
                               lb_cluster_spec *spec, lb_error *error)
{
    const char *const *options = arguments->options;
    lb_topology *topology = lb_find_topology(arguments->operands[0], LB_MAX_HOSTS, error);
    if (!topology)
        return NULL;
    *spec = (lb_cluster_spec){
        .name = options[LB_OPTION_NAME] ? options[LB_OPTION_NAME] : default_name,
        .topology = topology,
        .strict = options[LB_OPTION_STRICT],
        .no_flow_cache = options[LB_OPTION_NO_FLOW_CACHE],
        .scheduling.quantum = LB_DEFAULT_QUANTUM,
        .report = options[LB_OPTION_REPORT],
        .profile = options[LB_OPTION_PROFILE],
        .trace = options[LB_OPTION_TRACE],
    };
    if (lb_state_check_name(spec->name, error) && choose_owner(spec, error) &&
        choose_dilation(options[LB_OPTION_DILATION], spec, error) &&
        lb_gang_settings_parse(options[LB_OPTION_POLICY], options[LB_OPTION_QUANTUM],
                               &spec->scheduling, error) &&
        lb_check_plan_options(arguments, topology, error) &&
        lb_report_check_paths(&(lb_report_request){.path = spec->report,
                                                   .profile = spec->profile,
                                                   .trace = spec->trace,
                                                   .writer = spec->owner},
                              error))
        return topology;
    lb_topology_free(topology);
    return NULL;
}

lb_topology *lb_spec_check_arguments(const lb_arguments *arguments, lb_error *error)
{
    return read_input(arguments, LB_DEFAULT_CLUSTER, &(lb_cluster_spec){0}, error);
}

lb_topology *lb_spec_from_arguments(const lb_arguments *arguments, const char *default_name,
                                    lb_cluster_spec *spec, lb_error *error)
{
    const char *const *options = arguments->options;
    lb_topology *topology = read_input(arguments, default_name, spec, error);
    if (!topology || (choose_datapath(options[LB_OPTION_DATAPATH], spec, error) &&
                      lb_choose_class(options[LB_OPTION_GROUP], spec, error) &&
                      lb_choose_plan(arguments, spec, error) && choose_state_root(spec, error)))
        return topology;
    lb_spec_clear(spec);
    lb_topology_free(topology);
    return NULL;
}

void lb_spec_clear(lb_cluster_spec *spec)
{
    lb_plan_clear(&spec->plan);
    lb_machines_clear(&spec->machines);
    lb_planner_process_end(&spec->planner);
}
