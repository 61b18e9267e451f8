#include "testbed/submit/scheduler_client.h"

#include <fnmatch.h>

#include "common/ipc/fd_message.h"
#include "common/units.h"
#include "testbed/init/daemon_specifications.h"

lb_path lb_scheduler_socket(const lb_cluster *cluster)
{
    return lb_state_path(cluster->name, LB_STATE_GANG "/" LB_SCHEDULER_SOCKET);
}

typedef struct {
    char *name;
    bool given_up;
} stopped_daemon;

/* A part of init's description of the cluster. */
typedef struct {
    stopped_daemon *stopped;
    size_t count;
} daemon_list;

static const lb_record_type stopped_daemon_type = LB_RECORD_TYPE(
    stopped_daemon, LB_FIELD(stopped_daemon, name), LB_FIELD(stopped_daemon, given_up));
static const lb_record_type daemon_list_type = LB_RECORD_TYPE(
    daemon_list, LB_LIST_FIELD(daemon_list, stopped, count, .type = &stopped_daemon_type));

/* Init keeps the socket of a daemon that it has given up, so a job would wait for it for ever. */
static bool check_daemons(const lb_cluster *cluster, lb_error *error)
{
    daemon_list list = {0};
    bool ok = lb_record_decode(&daemon_list_type, cluster->description, &list, error) ||
              lb_fail(error, "cannot read the cluster's description: %s", error->text);
    for (size_t i = 0; ok && i < list.count; i++) {
        const char *name = list.stopped[i].name;
        if (list.stopped[i].given_up &&
            fnmatch("@(*-gang|" LB_SCHEDULER_DAEMON ")", name, FNM_EXTMATCH) == 0)
            ok = lb_fail(error, "%s kept dying and was given up; see %s/%s.log", name,
                         lb_state_path(cluster->name, LB_STATE_LOGS).text, name);
    }
    lb_record_clear(&daemon_list_type, &list);
    return ok;
}

lb_channel *lb_scheduler_connect(const lb_cluster *cluster, lb_error *error)
{
    json_t *reply =
        lb_fd_message_call(cluster->socket, json_pack("{ss}", "op", "schedule"), NULL, error);
    bool started = reply && check_daemons(cluster, error);
    json_decref(reply);
    return started ? lb_channel_connect(lb_scheduler_socket(cluster).text, error) : NULL;
}

bool lb_scheduler_call(const lb_cluster *cluster, const lb_gang_message *request,
                       lb_gang_op expected, lb_gang_message *reply, lb_error *error)
{
    lb_channel *channel = lb_scheduler_connect(cluster, error);
    bool answered = channel && lb_gang_send(channel, request, error) &&
                    lb_gang_await(channel, expected, reply, error);
    lb_channel_close(channel);
    return answered;
}

bool lb_parse_job(const char *text, uint32_t *job, lb_error *error)
{
    return lb_parse_count(text, 1, INT32_MAX, job, error) ||
           lb_bad_input(error, "a job goes by its number, which `lambdabed jobs` shows: %s",
                        error->text);
}

lb_path lb_host_range_name(char *const *hosts, size_t count)
{
    return lb_path_of("%.16s%s%.16s", count ? hosts[0] : "", count > 1 ? "-" : "",
                      count > 1 ? hosts[count - 1] : "");
}

lb_path lb_partition_name(const json_t *job)
{
    lb_strv hosts = lb_strv_from_json(json_object_get(job, "partition"));
    lb_path name = lb_host_range_name(hosts.items, hosts.count);
    lb_strv_clear(&hosts);
    return name;
}
