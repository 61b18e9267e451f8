#include "scheduler/history.h"
#include "testbed/cli/verbs.h"
#include "testbed/submit/scheduler_client.h"

static void print_table(const json_t *list)
{
    printf("%4s  %-9s  %5s  %-9s  %6s  %8s  %s\n", "job", "state", "ranks", "partition", "turns",
           "seconds", "command");
    size_t index = 0;
    const json_t *job = NULL;
    json_array_foreach (list, index, job)
        printf("%4lld  %-9s  %5lld  %-9s  %6lld  %8.3f  %s\n", lb_json_integer(job, "id"),
               lb_json_text(job, "state"), lb_json_integer(job, "ranks"),
               lb_partition_name(job).text, lb_json_integer(job, "turns"),
               lb_json_number(job, "run_seconds"), lb_json_text(job, "command"));
}

static bool jobs(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    lb_cluster cluster;
    json_t *reply = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error)
                        ? lb_scheduler_call(&cluster, json_pack("{ss}", "op", "jobs"), error)
                        : NULL;
    size_t index = 0;
    json_t *job = NULL;
    json_array_foreach (json_object_get(reply, "jobs"), index, job)
        lb_history_convert(job,
                           lb_json_integer(json_object_get(cluster.description, "start"), "now"));
    if (reply && arguments->options[LB_OPTION_JSON])
        lb_print_json(reply);
    else if (reply)
        print_table(json_object_get(reply, "jobs"));
    lb_cluster_close(&cluster);
    bool listed = reply;
    json_decref(reply);
    return listed;
}

const lb_verb lb_verb_jobs = {
    .name = "jobs",
    .usage = "[OPTIONS]",
    .summary = "List the submitted jobs that have not ended",
    .example = "lambdabed jobs --json",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .act = jobs,
};
