#include "testbed/cli/launching.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/job_log.h"
#include "common/abi/profile.h"
#include "common/memory.h"
#include "testbed/cluster/environment.h"
#include "testbed/cluster/planner_process.h"
#include "testbed/report/profile.h"
#include "testbed/report/report.h"
#include "testbed/trace/trace.h"

static bool launch_and_report(const lb_launch *launch, lb_job_runner *run_job,
                              lb_report_request report, int *status, lb_error *error)
{
    const lb_cluster *cluster = launch->cluster;
    json_t *links = NULL;
    if (lb_planner_has_failed(cluster->name, error))
        return lb_fail(error, "%s\nverdict: failed; mend the planner, and start the cluster again",
                       error->text);
    if (report.path && !(links = lb_report_links(cluster, error)))
        return false;
    char *label = lb_format("%d-%lld", getpid(), (long long)lb_now());
    setenv(LB_JOB_LOG_LABEL_VARIABLE, label, true);
    report.links = links;
    report.label = label;
    lb_enter_environment(cluster->name, report.writer);
    bool ended = (!report.trace || lb_trace_begin(cluster, error)) &&
                 lb_cluster_evidence(cluster, &report.before, error) &&
                 run_job(launch, &report.exit_status, error);
    *status = report.exit_status;
    bool done = ended && lb_report_conclude(cluster, &report, status, error);
    json_decref(links);
    free(label);
    return done;
}

/* In /tmp, which hosts share, as only root may write to the cluster's folder. */
static bool collect_in(char *collection, const lb_cluster *cluster, lb_user writer, lb_error *error)
{
    if (lb_has_workers(&cluster->machines))
        return lb_fail(error, "the profile of one command cannot be spread over machines; give "
                              "--profile to `run` instead");
    int fd = lb_user_borrow(writer, error) ? mkostemp(collection, O_CLOEXEC) : -1;
    bool made =
        (fd >= 0 || lb_fail(error, "cannot collect a profile in /tmp: %s", strerror(errno))) &&
        lb_profile_start(collection, cluster->topology, error);
    lb_user_return();
    lb_close(&fd);
    setenv(LB_PROFILE_VARIABLE, collection, true);
    return made;
}

bool lb_launch_measured(const lb_arguments *arguments, lb_job_runner *run_job, int *status,
                        lb_error *error)
{
    lb_time timeout = 0;
    char collection[] = "/tmp/lambdabed-profile-XXXXXX";
    lb_report_request report = {.path = arguments->options[LB_OPTION_REPORT],
                                .profile = arguments->options[LB_OPTION_PROFILE],
                                .trace = arguments->options[LB_OPTION_TRACE],
                                .collection = collection,
                                .of_command = true,
                                .strict = arguments->options[LB_OPTION_STRICT]};
    if (!lb_arguments_timeout(arguments, &timeout, error) ||
        !lb_user_calling(&report.writer, error) || !lb_report_check_paths(&report, error))
        return false;
    lb_cluster cluster;
    bool done = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
                (!report.profile || collect_in(collection, &cluster, report.writer, error)) &&
                launch_and_report(&(lb_launch){arguments, &cluster, report.writer, timeout},
                                  run_job, report, status, error);
    lb_cluster_close(&cluster);
    if (report.profile)
        unlink(collection);
    return done;
}
