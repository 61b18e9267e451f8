/* lambdabed check: brings topologies up, or joins a running cluster, and runs the tests of
 * testbed/check/ on them. */
#include <stdlib.h>
#include <unistd.h>

#include "common/child.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "testbed/check/groups.h"
#include "testbed/check/jobs.h"
#include "testbed/check/junit.h"
#include "testbed/cli/spec.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/start.h"
#include "testbed/report/output_file.h"

#define PASSED_ON                                                                                  \
    (LB_TAKES(DILATION) | LB_TAKES(DATAPATH) | LB_TAKES(PLAN) | LB_TAKES(CIRCUITS) |               \
     LB_TAKES(PLAN_TIMEOUT))

typedef struct {
    int format;
    lb_suite *suites;
    size_t count;
} check_results;

static const lb_record_type results_type =
    LB_RECORD_TYPE(check_results, LB_FIELD(check_results, format),
                   LB_LIST_FIELD(check_results, suites, count, .type = &lb_suite_type));

/* The suite stays in its place until the next is begun. */
static lb_suite *begin_suite(const lb_arguments *arguments, const char *name,
                             check_results *results)
{
    results->suites = lb_grown(results->suites, results->count, sizeof *results->suites);
    lb_suite *suite = &results->suites[results->count++];
    *suite = lb_suite_begin(name, arguments->options[LB_OPTION_JSON]);
    lb_suite_group(suite, "start");
    return suite;
}

/* Afterwards a signal has its default effect again: it ends this process, and so the cluster. */
static bool bring_up(const lb_cluster_spec *spec, lb_started *started, lb_error *error)
{
    lb_signals signals = lb_signals_watch();
    bool up = lb_start(spec, &signals, started, error);
    close(signals.fd);
    sigprocmask(SIG_SETMASK, &signals.saved_mask, NULL);
    if (started->interrupted_by)
        raise(started->interrupted_by);
    return up && lb_init_call(started->cluster.socket,
                              &(lb_init_request){.operation = LB_INIT_START}, NULL, NULL, error);
}

static void check_file(const lb_arguments *arguments, const lb_cluster_spec *spec, lb_suite *suite)
{
    lb_started started;
    lb_error error;
    bool up = bring_up(spec, &started, &error);
    lb_suite_add(suite, lb_passed_if(up), "the cluster", "it comes up", "%s",
                 up ? "it did" : error.text);
    if (up)
        lb_check_networks(&started.cluster, suite);
    lb_started_end(&started);
    lb_strv run = {0};
    lb_strv_add(&run, "run");
    int file = lb_child_file(spec->topology->source, spec->topology->source_size);
    lb_strv_add(&run, "/dev/fd/%d", file);
    lb_arguments_pass_on(arguments, PASSED_ON, &run);
    if (up)
        lb_check_jobs(spec->topology, &run, suite);
    lb_suite_group(suite, NULL);
    lb_strv_clear(&run);
    lb_close(&file);
}

/* All files are read before the first is started, so that an error in the last shows at once. */
static bool check_files(const lb_arguments *arguments, check_results *results, lb_error *error)
{
    lb_text name = lb_unique_name("check");
    lb_cluster_spec *specs = lb_calloc(arguments->operand_count, sizeof *specs);
    lb_topology **topologies = lb_calloc(arguments->operand_count, sizeof(lb_topology *));
    size_t count = 0;
    for (lb_arguments one = *arguments; count < arguments->operand_count; count++) {
        one.operands[0] = arguments->operands[count];
        if (!(topologies[count] = lb_spec_from_arguments(&one, name.text, &specs[count], error)))
            break;
    }
    for (size_t i = 0; i < count; i++) {
        if (count == arguments->operand_count)
            check_file(arguments, &specs[i],
                       begin_suite(arguments, arguments->operands[i], results));
        lb_spec_clear(&specs[i]);
        lb_topology_free(topologies[i]);
    }
    free(specs);
    free(topologies);
    return count == arguments->operand_count;
}

static bool check_running(const lb_arguments *arguments, check_results *results, lb_error *error)
{
    lb_strv unused = {0};
    lb_arguments_pass_on(arguments, PASSED_ON, &unused);
    bool plain = unused.count == 0 ||
                 lb_bad_input(error, "%s is for a cluster that check starts; name a FILE",
                              LB_SHOWN(unused.items[0]));
    lb_strv_clear(&unused);
    lb_cluster cluster = {.socket = -1};
    bool open = plain && lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
                lb_cluster_check_owner(&cluster, "check it", error) &&
                lb_machines_require_one(&cluster.machines, "`check`", error);
    if (open) {
        lb_suite *suite = begin_suite(arguments, cluster.topology->name, results);
        lb_check_networks(&cluster, suite);
        lb_check_jobs(cluster.topology, NULL, suite);
        lb_suite_group(suite, NULL);
    }
    lb_cluster_close(&cluster);
    return open;
}

static bool check(const lb_arguments *arguments, int *status, lb_error *error)
{
    const char *junit = arguments->options[LB_OPTION_JUNIT];
    lb_user user;
    if (!lb_user_calling(&user, error) ||
        !lb_output_check_path(LB_OUTPUT_JUNIT, junit, user, error))
        return false;
    check_results results = {.format = 1};
    bool done =
        (arguments->operand_count ? check_files : check_running)(arguments, &results, error);
    size_t failures = 0;
    for (size_t i = 0; i < results.count; i++)
        failures += results.suites[i].failures;
    if (done && arguments->options[LB_OPTION_JSON]) {
        json_t *json = lb_record_encode(&results_type, &results);
        lb_print_json(json);
        json_decref(json);
    } else if (done && failures) {
        printf("%zu failed\n", failures);
    }
    if (done && junit) {
        lb_draft draft;
        lb_junit_write(lb_draft_begin(&draft), results.suites, results.count);
        done = lb_draft_save(&draft, LB_OUTPUT_JUNIT, junit, user, error);
    }
    lb_record_clear(&results_type, &results);
    *status = failures ? LB_EXIT_FAILURE : 0;
    return done;
}

const lb_verb lb_verb_check = {
    .name = "check",
    .usage = "[FILE...] [OPTIONS]",
    .summary = "Bring each topology up and test it; without a file, test a cluster that is up",
    .example = "lambdabed check lab.yaml hybrid-16 --junit results.xml",
    .options = PASSED_ON | LB_TAKES(NAME) | LB_TAKES(JUNIT) | LB_TAKES(JSON),
    .max_operands = LB_MAX_OPERANDS,
    .act = check,
};
