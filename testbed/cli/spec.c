#include "testbed/cli/spec.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "common/suggest.h"
#include "common/units.h"
#include "testbed/calibration.h"
#include "testbed/report.h"

#define DATAPATH_VARIABLE "LAMBDABED_DATAPATH"

lb_topology *lb_find_topology(const char *file, lb_error *error)
{
    return lb_topology_find(file, lb_installed(LB_DATA_DIR "/topologies").text, error);
}

static bool choose_dilation(const char *text, lb_cluster_spec *spec, lb_error *error)
{
    const lb_topology *topology = spec->topology;
    spec->dilation = topology->dilation;
    if (text && !lb_parse_dilation(text, &spec->dilation, error))
        return lb_refuse(error, "--dilation: %s", error->text);
    if (spec->dilation == LB_DILATION_AUTO) {
        lb_machine machine;
        if (!lb_calibrate(topology->mtu, &machine, error))
            return false;
        spec->dilation = lb_dilation_for(topology, machine);
        lb_log("dilation %g for %g cores: each emulated second will take %g s", spec->dilation,
               machine.cores, spec->dilation);
    }
    for (size_t i = 0; i < topology->link_count; i++)
        if (!lb_wire_check(&topology->links[i].wire, topology->mtu, spec->dilation, error))
            return lb_refuse(error, "link %s: %s", topology->links[i].name, error->text);
    return true;
}

/* The variable is for the container, and for running the tests on either datapath. */
static bool choose_datapath(const char *option, lb_cluster_spec *spec, lb_error *error)
{
    const char *text = option ? option : getenv(DATAPATH_VARIABLE);
    return lb_datapath_choose(text && *text ? text : "auto", &spec->datapath, error);
}

static bool choose_plan(const char *text, lb_cluster_spec *spec, lb_error *error)
{
    spec->plan = text ? text : "static";
    if (strcmp(spec->plan, "static") == 0 || strcmp(spec->plan, "none") == 0)
        return true;
    return lb_refuse(error, "--plan %s is not supported by this version; use static or none",
                     LB_SHOWN(spec->plan));
}

static bool choose_budget(const char *text, lb_cluster_spec *spec, lb_error *error)
{
    const lb_optical *optical = &spec->topology->optical;
    spec->circuits = optical->circuits;
    if (!text)
        return true;
    if (optical->node == LB_NO_NODE)
        return lb_refuse(error,
                         "--circuits: %s has no optical network; add an `optical` section "
                         "to the file, or leave the option out",
                         spec->topology->name);
    if (!lb_parse_count(text, 0, LB_MAX_HOSTS * LB_MAX_OPTICAL_PORTS / 2, &spec->circuits, error))
        return lb_refuse(error, "--circuits: %s", error->text);
    if (spec->circuits < optical->connect_count && strcmp(spec->plan, "static") == 0)
        return lb_refuse(error,
                         "--circuits %u is too few for the %zu standing circuits of %s; "
                         "raise it, or add --plan none",
                         spec->circuits, optical->connect_count, spec->topology->name);
    return true;
}

static bool check_root(lb_error *error)
{
    return geteuid() == 0 ||
           lb_fail(error, "starting a cluster needs root, for its namespaces and links; put sudo "
                          "in front, and your commands will still run as you");
}

lb_topology *lb_spec_from_arguments(const lb_arguments *arguments, const char *default_name,
                                    lb_cluster_spec *spec, lb_error *error)
{
    const char *const *options = arguments->options;
    const char *report = options[LB_OPTION_REPORT];
    lb_topology *topology = lb_find_topology(arguments->operands[0], error);
    if (!topology)
        return NULL;
    *spec = (lb_cluster_spec){
        .name = options[LB_OPTION_NAME] ? options[LB_OPTION_NAME] : default_name,
        .topology = topology,
        .strict = options[LB_OPTION_STRICT],
    };
    if (lb_state_check_name(spec->name, error) &&
        choose_dilation(options[LB_OPTION_DILATION], spec, error) &&
        choose_datapath(options[LB_OPTION_DATAPATH], spec, error) &&
        choose_plan(options[LB_OPTION_PLAN], spec, error) &&
        choose_budget(options[LB_OPTION_CIRCUITS], spec, error) &&
        lb_user_calling(&spec->owner, error) &&
        (!report || lb_report_check_path(report, spec->owner, error)) && check_root(error))
        return topology;
    lb_topology_free(topology);
    return NULL;
}
