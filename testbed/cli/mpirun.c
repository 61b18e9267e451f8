#include <stdlib.h>
#include <unistd.h>

#include "common/ledger.h"
#include "testbed/cli/verbs.h"
#include "testbed/command.h"
#include "testbed/init/init.h"
#include "testbed/openmpi.h"
#include "testbed/report.h"

static bool launch(const lb_cluster *cluster, char **words, lb_time timeout, lb_report *report,
                   lb_error *error)
{
    lb_signals signals = lb_signals_watch();
    lb_command command = {.socket = cluster->socket,
                          .signals = &signals,
                          .timeout = timeout,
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
                              lb_report *report, lb_error *error)
{
    if (!lb_report_check_path(report->path, report->writer, error))
        return false;
    json_t *before = lb_report_links(cluster, error);
    if (!before)
        return false;
    lb_path label = lb_path_of("%d-%lld", getpid(), (long long)lb_now());
    setenv(LB_LEDGER_LABEL_VARIABLE, label.text, true);
    lb_report labelled = *report;
    labelled.links = before;
    labelled.label = label.text;
    bool done = launch(cluster, words, timeout, &labelled, error) &&
                lb_report_write(cluster, &labelled, error);
    report->exit_status = labelled.exit_status;
    json_decref(before);
    return done;
}

static bool mpirun(const lb_arguments *arguments, int *status, lb_error *error)
{
    lb_time timeout = 0;
    lb_report report = {.path = arguments->options[LB_OPTION_REPORT]};
    if (!lb_arguments_timeout(arguments, &timeout, error) ||
        !lb_user_calling(&report.writer, error))
        return false;
    lb_cluster cluster;
    bool done = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
                (report.path ? launch_and_report : launch)(&cluster, arguments->command, timeout,
                                                           &report, error);
    lb_cluster_close(&cluster);
    *status = report.exit_status;
    return done;
}

const lb_verb lb_verb_mpirun = {
    .name = "mpirun",
    .usage = "[OPTIONS] MPIRUN-ARGUMENTS...",
    .summary = "Run Open MPI's mpirun on a cluster that is up",
    .example = "lambdabed mpirun --report r.json -np 16 --mca btl self,tcp ./solver",
    .options = LB_TAKES(NAME) | LB_TAKES(REPORT) | LB_TAKES(TIMEOUT) | LB_TAKES(PROFILE),
    .tail = LB_WORDS_FOLLOW,
    .act = mpirun,
};
