#include "common/units.h"
#include "testbed/cli/verbs.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/submit/scheduler_client.h"

static json_t *pid_of(const lb_cluster *cluster, const char *daemon)
{
    pid_t pid = lb_cluster_pid(cluster, daemon);
    return pid ? json_integer(pid) : json_null();
}

static void print_as_json(const lb_cluster *cluster, const json_t *settings)
{
    json_t *pids = json_pack("{so}", LB_HEAD_NAME, pid_of(cluster, LB_SCHEDULER_DAEMON));
    for (uint32_t host = 0; host < cluster->topology->host_count; host++) {
        const char *name = cluster->topology->nodes[host].name;
        json_object_set_new(pids, name, pid_of(cluster, lb_path_of(LB_GANG_DAEMON, name).text));
    }
    json_t *shown =
        json_pack("{ss sf so}", "policy", lb_json_text(settings, "policy"), "quantum_seconds",
                  lb_json_number(settings, "quantum") / LB_SECOND, "pids", pids);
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
    json_t *reply = NULL;
    if (lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error))
        reply = lb_scheduler_call(
            &cluster,
            json_pack("{ss ss* ss*}", "op", "settings", "policy", policy, "quantum", quantum),
            error);
    if (reply && arguments->options[LB_OPTION_JSON])
        print_as_json(&cluster, reply);
    else if (reply)
        printf("policy   %s\nquantum  %s\n", lb_json_text(reply, "policy"),
               lb_format_duration(lb_json_integer(reply, "quantum")).text);
    lb_cluster_close(&cluster);
    bool shown = reply;
    json_decref(reply);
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
