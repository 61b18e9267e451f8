/* `lambdabed scheduler` shows and changes the gang scheduler's settings. */
#include "common/text.h"
#include "common/units.h"
#include "testbed/cli/verbs.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/submit/scheduler_client.h"

static json_t *pid_of(const lb_cluster *cluster, const char *daemon)
{
    pid_t pid = lb_cluster_pid(cluster, daemon);
    return pid ? json_integer(pid) : json_null();
}

static void print_as_json(const lb_cluster *cluster, lb_gang_settings settings)
{
    json_t *pids = json_pack("{so}", LB_HEAD_NAME, pid_of(cluster, LB_SCHEDULER_DAEMON));
    for (uint32_t host = 0; host < cluster->topology->host_count; host++) {
        const char *name = cluster->topology->nodes[host].name;
        json_object_set_new(pids, name, pid_of(cluster, lb_sprintf(LB_GANG_DAEMON, name).text));
    }
    json_t *shown =
        json_pack("{ss sf so}", "policy", lb_policy_name(settings.policy), "quantum_seconds",
                  (double)settings.quantum / LB_SECOND, "pids", pids);
    lb_print_json(shown);
    json_decref(shown);
}

static bool scheduler(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    const char *policy = arguments->options[LB_OPTION_POLICY];
    const char *quantum = arguments->options[LB_OPTION_QUANTUM];
    if (!lb_gang_settings_parse(policy, quantum, &(lb_gang_settings){.quantum = LB_DEFAULT_QUANTUM},
                                error))
        return false;
    lb_cluster cluster;
    lb_gang_message reply = {.op = LB_GANG_NOTHING};
    bool shown =
        lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
        lb_scheduler_call(&cluster,
                          LB_GANG_MESSAGE(LB_GANG_CONFIGURE, 0, .configure = {policy, quantum}),
                          LB_GANG_SETTINGS, &reply, error);
    if (shown && arguments->options[LB_OPTION_JSON])
        print_as_json(&cluster, reply.settings);
    else if (shown)
        printf("policy   %s\nquantum  %s\n", lb_policy_name(reply.settings.policy),
               lb_format_duration(reply.settings.quantum).text);
    lb_cluster_close(&cluster);
    return shown;
}

const lb_verb lb_verb_scheduler = {
    .name = "scheduler",
    .usage = "[OPTIONS]",
    .summary = "Show or change how submitted jobs share the hosts",
    .example = "lambdabed scheduler --policy gang --quantum 10ms",
    .options = LB_TAKES(NAME) | LB_TAKES(POLICY) | LB_TAKES(QUANTUM) | LB_TAKES(JSON),
    .act = scheduler,
};
