/* `lambdabed jobs` lists the gang scheduler's jobs. */
#include <pwd.h>

#include "scheduler/history.h"
#include "testbed/cli/verbs.h"
#include "testbed/submit/scheduler_client.h"

static lb_text user_column(uid_t user)
{
    const struct passwd *entry = getpwuid(user);
    return entry ? lb_sprintf("%-10.32s  ", entry->pw_name) : lb_sprintf("%-10u  ", user);
}

static void print_table(const lb_gang_job_record *all, size_t count, bool with_users)
{
    printf("%4s  %s%-9s  %5s  %-9s  %6s  %8s  %s\n", "job", with_users ? "user        " : "",
           "state", "ranks", "partition", "turns", "seconds", "command");
    for (const lb_gang_job_record *job = all; job < all + count; job++)
        printf("%4u  %s%-9s  %5u  %-9s  %6lld  %8.3f  %s\n", job->id,
               with_users ? user_column(job->user).text : "", job->state, job->ranks,
               lb_host_range_name(job->partition, job->partition_size).text, (long long)job->slices,
               (double)job->run_time / LB_SECOND, job->command ? job->command : "-");
}

static void print_as_json(const lb_gang_job_record *all, size_t count, lb_time since)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, lb_history_job_json(&all[i], since));
    json_t *shown = json_pack("{so}", "jobs", list);
    lb_print_json(shown);
    json_decref(shown);
}

static bool jobs(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    lb_cluster cluster;
    lb_evidence start = {0};
    lb_gang_message reply = {.op = LB_GANG_NOTHING};
    bool listed =
        lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
        lb_cluster_start(&cluster, &start, error) &&
        lb_scheduler_call(&cluster, LB_GANG_MESSAGE(LB_GANG_LIST, 0), LB_GANG_JOBS, &reply, error);
    if (listed && arguments->options[LB_OPTION_JSON])
        print_as_json(reply.jobs.all, reply.jobs.count, start.now);
    else if (listed)
        print_table(reply.jobs.all, reply.jobs.count, cluster.info.is_class);
    lb_gang_clear(&reply);
    lb_cluster_close(&cluster);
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
