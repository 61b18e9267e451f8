#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/ledger.h"
#include "common/profile.h"
#include "testbed/cli/verbs.h"
#include "testbed/command.h"
#include "testbed/init/init.h"
#include "testbed/openmpi.h"
#include "testbed/profile.h"
#include "testbed/report.h"

static bool launch(const lb_cluster *cluster, char **words, lb_time timeout, lb_report *report,
                   lb_error *error)
{
    lb_signals signals = lb_signals_watch();
    lb_command command = {.socket = cluster->socket,
                          .signals = &signals,
                          .timeout = timeout,
                          .dilation = lb_cluster_dilation(cluster),
                          .relay = LB_RELAY_INPUT};
    lb_words argv = {0};
    lb_words_add(&argv, "mpirun");
    lb_words_extend(&argv, words);
    lb_enter_environment(cluster->name, report->writer);
    report->since = lb_now();
    bool ended = lb_command_run(&command, LB_HEAD_NAME, argv.items, report->writer,
                                &report->exit_status, error);
    lb_words_clear(&argv);
    return ended;
}

static bool launch_and_report(const lb_cluster *cluster, char **words, lb_time timeout,
                              lb_report report, int *status, lb_error *error)
{
    json_t *links = NULL;
    if (report.path && !(links = lb_report_links(cluster, error)))
        return false;
    json_t *evidence = lb_report_evidence(cluster, error);
    lb_path label = lb_path_of("%d-%lld", getpid(), (long long)lb_now());
    setenv(LB_LEDGER_LABEL_VARIABLE, label.text, true);
    report.links = links;
    report.evidence = evidence;
    report.label = label.text;
    bool ended = evidence && launch(cluster, words, timeout, &report, error);
    *status = report.exit_status;
    bool done = ended && lb_report_conclude(cluster, &report, status, error);
    json_decref(evidence);
    json_decref(links);
    return done;
}

/* In /tmp, which hosts share, as only root may write to the cluster's folder. */
static bool collect_in(char *collection, const lb_cluster *cluster, lb_user writer, lb_error *error)
{
    int fd = lb_user_borrow(writer, error) ? mkostemp(collection, O_CLOEXEC) : -1;
    bool made =
        (fd >= 0 || lb_fail(error, "cannot collect a profile in /tmp: %s", strerror(errno))) &&
        lb_profile_start(collection, cluster->topology, error);
    lb_user_return();
    lb_close(&fd);
    setenv(LB_PROFILE_VARIABLE, collection, true);
    return made;
}

static bool mpirun(const lb_arguments *arguments, int *status, lb_error *error)
{
    lb_time timeout = 0;
    char collection[] = "/tmp/lambdabed-profile-XXXXXX";
    lb_report report = {.path = arguments->options[LB_OPTION_REPORT],
                        .profile = arguments->options[LB_OPTION_PROFILE],
                        .collection = collection,
                        .of_command = true,
                        .strict = arguments->options[LB_OPTION_STRICT]};
    if (!lb_arguments_timeout(arguments, &timeout, error) ||
        !lb_user_calling(&report.writer, error) ||
        !lb_report_check_path(LB_OUTPUT_REPORT, report.path, report.writer, error) ||
        !lb_report_check_path(LB_OUTPUT_PROFILE, report.profile, report.writer, error))
        return false;
    lb_cluster cluster;
    bool done = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
                (!report.profile || collect_in(collection, &cluster, report.writer, error)) &&
                launch_and_report(&cluster, arguments->command, timeout, report, status, error);
    lb_cluster_close(&cluster);
    if (report.profile)
        unlink(collection);
    return done;
}

const lb_verb lb_verb_mpirun = {
    .name = "mpirun",
    .usage = "[OPTIONS] MPIRUN-ARGUMENTS...",
    .summary = "Run Open MPI's mpirun on a cluster that is up",
    .example = "lambdabed mpirun --report r.json -np 16 --mca btl self,tcp ./solver",
    .options = LB_TAKES(NAME) | LB_TAKES(REPORT) | LB_TAKES(TIMEOUT) | LB_TAKES(PROFILE) |
               LB_TAKES(STRICT),
    .tail = LB_WORDS_FOLLOW,
    .act = mpirun,
};
