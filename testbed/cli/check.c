#include <stdlib.h>
#include <unistd.h>

#include "common/child.h"
#include "common/files.h"
#include "common/ipc/fd_message.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/suggest.h"
#include "testbed/check/groups.h"
#include "testbed/cli/spec.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/start.h"
#include "testbed/report/report_file.h"

#define PASSED_ON (LB_TAKES(DILATION) | LB_TAKES(DATAPATH) | LB_TAKES(PLAN) | LB_TAKES(CIRCUITS))

static bool is_job(const json_t *expectation)
{
    return json_object_get(expectation, "run");
}

static void check_network(const lb_cluster *cluster, lb_suite *suite)
{
    const lb_topology *topology = cluster->topology;
    lb_probes probes;
    lb_error error;
    if (!lb_probes_start(&probes, cluster, &error)) {
        lb_suite_add(suite, LB_FAILED, "probes", "one on every host", "%s", error.text);
        lb_probes_stop(&probes);
        return;
    }
    if (lb_check_reachability(&probes, suite)) {
        lb_check_delays(&probes, suite);
        lb_check_rates(&probes, suite);
    }
    if (topology->optical.node != LB_NO_NODE)
        lb_check_optical(&probes, suite);
    if (topology->awg.node != LB_NO_NODE)
        lb_check_rings(&probes, suite);
    lb_suite_group(suite, "pairs");
    for (size_t i = 0; i < json_array_size(topology->expectations); i++)
        if (!is_job(json_array_get(topology->expectations, i)))
            lb_check_pair(&probes, json_array_get(topology->expectations, i), suite);
    lb_probes_stop(&probes);
}

/* `run` is NULL for a cluster that is up already. */
static void check_jobs(const lb_topology *topology, const lb_strv *run, lb_suite *suite)
{
    size_t index = 0;
    const json_t *one = NULL;
    bool any = false;
    lb_suite_group(suite, "jobs");
    json_array_foreach (topology->expectations, index, one) {
        any |= is_job(one);
        if (is_job(one) && run)
            lb_check_job(run, one, suite);
        else if (is_job(one))
            lb_suite_add(suite, LB_SKIPPED, lb_json_text(one, "name"), "",
                          "a job needs a fresh cluster; check the file");
    }
    if (!any && json_array_size(topology->events) > 0)
        lb_suite_add(suite, LB_SKIPPED, "events", "",
                      "they need a job; add an entry with 'run' to 'expect'");
    lb_suite_group(suite, NULL);
}

/* Afterwards signals end this process as usual, and the cluster with it. */
static bool bring_up(const lb_cluster_spec *spec, lb_started *started, lb_error *error)
{
    lb_signals signals = lb_signals_watch();
    bool up = lb_start(spec, &signals, started, error);
    close(signals.fd);
    sigprocmask(SIG_SETMASK, &signals.usual_mask, NULL);
    if (started->interrupted_by)
        raise(started->interrupted_by);
    json_t *reply = up ? lb_fd_message_call(started->cluster.socket,
                                            json_pack("{ss}", "op", "start"), NULL, error)
                       : NULL;
    json_decref(reply);
    return reply;
}

static void check_file(const lb_arguments *arguments, const lb_cluster_spec *spec, lb_suite *suite)
{
    lb_started started;
    lb_error error;
    lb_suite_group(suite, "start");
    bool up = bring_up(spec, &started, &error);
    lb_suite_add(suite, lb_outcome_of(up), "the cluster", "it comes up", "%s",
                  up ? "it did" : error.text);
    if (up)
        check_network(&started.cluster, suite);
    lb_started_end(&started);
    lb_strv run = {0};
    lb_strv_add(&run, "run");
    int file = lb_child_file(spec->topology->source, spec->topology->source_size);
    lb_strv_add(&run, "/dev/fd/%d", file);
    lb_arguments_pass_on(arguments, PASSED_ON, &run);
    if (up)
        check_jobs(spec->topology, &run, suite);
    lb_suite_group(suite, NULL);
    lb_strv_clear(&run);
    lb_close(&file);
}

/* All files are read before the first is started, so that a slip in the last costs no time. */
static bool check_files(const lb_arguments *arguments, json_t *suites, size_t *failures,
                        lb_error *error)
{
    lb_path name = lb_unique_name("check");
    lb_cluster_spec *specs = lb_calloc(arguments->operand_count, sizeof *specs);
    lb_topology **topologies = lb_calloc(arguments->operand_count, sizeof(lb_topology *));
    size_t count = 0;
    for (lb_arguments one = *arguments; count < arguments->operand_count; count++) {
        one.operands[0] = arguments->operands[count];
        if (!(topologies[count] = lb_spec_from_arguments(&one, name.text, &specs[count], error)))
            break;
    }
    for (size_t i = 0; i < count; i++) {
        if (count == arguments->operand_count) {
            lb_suite suite =
                lb_suite_begin(arguments->operands[i], arguments->options[LB_OPTION_JSON]);
            check_file(arguments, &specs[i], &suite);
            json_array_append_new(suites, suite.json);
            *failures += suite.failures;
        }
        lb_plan_clear(&specs[i].plan);
        lb_topology_free(topologies[i]);
    }
    free(specs);
    free(topologies);
    return count == arguments->operand_count;
}

static bool check_running(const lb_arguments *arguments, json_t *suites, size_t *failures,
                          lb_error *error)
{
    lb_strv unused = {0};
    lb_arguments_pass_on(arguments, PASSED_ON, &unused);
    bool plain = unused.count == 0 ||
                 lb_bad_input(error, "%s is for a cluster that check starts; name a FILE",
                              LB_SHOWN(unused.items[0]));
    lb_strv_clear(&unused);
    lb_cluster cluster = {.socket = -1};
    bool open = plain && lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error);
    if (open) {
        lb_suite suite = lb_suite_begin(cluster.topology->name, arguments->options[LB_OPTION_JSON]);
        lb_suite_group(&suite, "start");
        check_network(&cluster, &suite);
        check_jobs(cluster.topology, NULL, &suite);
        json_array_append_new(suites, suite.json);
        *failures += suite.failures;
    }
    lb_cluster_close(&cluster);
    return open;
}

static bool check(const lb_arguments *arguments, int *status, lb_error *error)
{
    const char *junit = arguments->options[LB_OPTION_JUNIT];
    lb_user user;
    if (!lb_user_calling(&user, error) ||
        !lb_report_check_path(LB_OUTPUT_JUNIT, junit, user, error))
        return false;
    json_t *results = json_pack("{si s[]}", "format", 1, "suites");
    json_t *suites = json_object_get(results, "suites");
    size_t failures = 0;
    bool done = (arguments->operand_count ? check_files : check_running)(arguments, suites,
                                                                         &failures, error);
    if (done && arguments->options[LB_OPTION_JSON])
        lb_print_json(results);
    else if (done && failures)
        printf("%zu failed\n", failures);
    if (done && junit) {
        lb_draft draft;
        lb_suites_junit(lb_draft_begin(&draft), suites);
        done = lb_draft_save(&draft, LB_OUTPUT_JUNIT, junit, user, error);
    }
    json_decref(results);
    *status = failures ? LB_EXIT_FAILURE : 0;
    return done;
}

const lb_verb lb_verb_check = {
    .name = "check",
    .usage = "[FILE...] [OPTIONS]",
    .summary = "Bring each topology up and test it; without a file, test a cluster that is up",
    .example = "sudo lambdabed check lab.yaml hybrid-16 --junit results.xml",
    .options = PASSED_ON | LB_TAKES(NAME) | LB_TAKES(JUNIT) | LB_TAKES(JSON),
    .most_operands = LB_MAX_OPERANDS,
    .act = check,
};
