#include "testbed/report/logs.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/abi/member_logs.h"

static lb_path own_log(const lb_cluster *cluster, const char *file)
{
    lb_path path = lb_state_path(cluster->name, file);
    return cluster->info.is_member ? lb_member_log(path.text, geteuid()) : path;
}

/* A label is that of one command, whose jobs are all in its user's log. */
bool lb_logs_read_jobs(const lb_cluster *cluster, const char *label, lb_job_list *jobs,
                       lb_error *error)
{
    lb_path path = own_log(cluster, LB_STATE_JOB_LOG);
    return lb_job_log_read(path.text, label, jobs, error) &&
           (label || cluster->info.is_member || lb_member_logs_add_jobs(path.text, jobs, error));
}

char *lb_logs_read_launches(const lb_cluster *cluster, const char *label, lb_error *error)
{
    lb_path path = own_log(cluster, LB_STATE_LAUNCH_LOG);
    char *own = lb_file_text(path.text, error);
    if (!own || label || cluster->info.is_member)
        return own;
    lb_strv paths = lb_member_logs(path.text);
    lb_strv texts = {0};
    lb_strv_add(&texts, "%s", own);
    for (size_t i = 0; i < paths.count; i++) {
        char *text = lb_file_text(paths.items[i], &(lb_error){0});
        lb_strv_add(&texts, "%s", text ? text : "");
        free(text);
    }
    char *all = lb_strv_join(texts.items, "\n");
    lb_strv_clear(&texts);
    lb_strv_clear(&paths);
    free(own);
    return all;
}

bool lb_logs_read_schedule(const lb_cluster *cluster, lb_time since, json_t **schedule,
                           lb_error *error)
{
    lb_init_request request = {.operation = LB_INIT_HISTORY, .history = {since}};
    lb_init_reply reply;
    bool answered = lb_init_call(cluster->socket, &request, &reply, NULL, error);
    *schedule = answered ? reply.schedule.json : NULL;
    return answered;
}
