/* `lambdabed up`: starts a cluster, which outlives this process unless --foreground is given. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/cli/spec.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/start.h"
#include "testbed/report/report.h"

/* Returns true for a signal, and false once the cluster has gone. */
static bool await_signal(const lb_cluster *cluster, const lb_signals *signals)
{
    struct pollfd watched[] = {{.fd = cluster->socket, .events = POLLIN},
                               {.fd = signals->fd, .events = POLLIN}};
    while (!watched[0].revents) {
        if (lb_signal_ends(lb_signals_take(signals).number))
            return true;
        poll(watched, LB_COUNT(watched), -1);
    }
    return false;
}

static bool stay_in_foreground(lb_started *started, const lb_signals *signals, lb_error *error)
{
    bool reported = !await_signal(&started->cluster, signals) ||
                    lb_report_write_final(&started->cluster, error);
    return lb_started_end(started)
               ? reported
               : lb_fail_also(reported, error,
                              &(lb_error){.text = "the cluster's init was killed"});
}

static bool declare_ready(lb_started *started, lb_planner_process *planner,
                          const lb_signals *signals, bool foreground, lb_error *error)
{
    lb_cluster *cluster = &started->cluster;
    lb_init_request request = {.operation = LB_INIT_START, .start = {.detach = !foreground}};
    if ((!foreground && !lb_planner_process_detach(planner, cluster->name, error)) ||
        !lb_init_call(cluster->socket, &request, NULL, NULL, error)) {
        lb_started_end(started);
        return false;
    }
    lb_log("the cluster '%s' is up: %s, hosts h0 to h%u", cluster->name, cluster->topology->name,
           cluster->topology->host_count - 1);
    if (foreground)
        return stay_in_foreground(started, signals, error);
    lb_cluster_close(cluster);
    return true;
}

/* `down` may be typed in another folder. */
static bool make_absolute(const char **given, lb_path *absolute, lb_error *error)
{
    const char *path = *given;
    if (!path)
        return true;
    lb_path folder = {""};
    bool relative = *path != '/' && strcmp(path, LB_STANDARD_OUTPUT_PATH) != 0;
    if (relative && !getcwd(folder.text, sizeof folder.text))
        return lb_fail(error, "cannot tell the current folder: %s", strerror(errno));
    *absolute = lb_path_of("%s%s%s", folder.text, relative ? "/" : "", path);
    *given = absolute->text;
    return true;
}

static bool up(const lb_arguments *arguments, int *status, lb_error *error)
{
    lb_cluster_spec spec;
    lb_topology *topology = lb_spec_from_arguments(arguments, LB_DEFAULT_CLUSTER, &spec, error);
    if (!topology)
        return false;
    lb_path report;
    lb_path profile;
    lb_path trace;
    lb_signals signals = lb_signals_watch();
    lb_started started = {0};
    bool done = make_absolute(&spec.report, &report, error) &&
                make_absolute(&spec.profile, &profile, error) &&
                make_absolute(&spec.trace, &trace, error) &&
                lb_start(&spec, &signals, &started, error) &&
                declare_ready(&started, &spec.planner, &signals,
                              arguments->options[LB_OPTION_FOREGROUND], error);
    lb_spec_clear(&spec);
    lb_topology_free(topology);
    if (started.interrupted_by)
        *status = LB_EXIT_SIGNAL + started.interrupted_by;
    return done || started.interrupted_by;
}

const lb_verb lb_verb_up = {
    .name = "up",
    .usage = "FILE [OPTIONS]",
    .summary = "Bring a cluster up and keep it running",
    .example = "lambdabed up hybrid-16 --name lab",
    .options = LB_CLUSTER_OPTIONS | LB_TAKES(FOREGROUND) | LB_TAKES(GROUP),
    .min_operands = 1,
    .max_operands = 1,
    .act = up,
};
