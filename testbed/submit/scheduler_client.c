#include "testbed/submit/scheduler_client.h"

#include <fnmatch.h>

#include "common/ipc/fd_message.h"
#include "common/units.h"
#include "testbed/init/daemon_specifications.h"

lb_path lb_scheduler_socket(const lb_cluster *cluster)
{
    return lb_state_path(cluster->name, LB_STATE_GANG "/" LB_SCHEDULER_SOCKET);
}

/* Init keeps the sockets of such a daemon open, so a job would wait for it for ever. */
static bool check_daemons(const lb_cluster *cluster, lb_error *error)
{
    size_t index = 0;
    const json_t *daemon = NULL;
    json_array_foreach (json_object_get(cluster->description, "stopped"), index, daemon) {
        const char *name = lb_json_text(daemon, "name");
        if (json_is_true(json_object_get(daemon, "given_up")) &&
            fnmatch("@(*-gang|" LB_SCHEDULER_DAEMON ")", name, FNM_EXTMATCH) == 0)
            return lb_fail(error, "%s kept dying and was given up; see %s/%s.log", name,
                           lb_state_path(cluster->name, LB_STATE_LOGS).text, name);
    }
    return true;
}

lb_channel *lb_scheduler_connect(const lb_cluster *cluster, lb_error *error)
{
    json_t *reply =
        lb_fd_message_call(cluster->socket, json_pack("{ss}", "op", "schedule"), NULL, error);
    bool started = reply && check_daemons(cluster, error);
    json_decref(reply);
    return started ? lb_channel_connect(lb_scheduler_socket(cluster).text, error) : NULL;
}

json_t *lb_scheduler_call(const lb_cluster *cluster, json_t *request, lb_error *error)
{
    lb_channel *channel = lb_scheduler_connect(cluster, error);
    if (!channel) {
        json_decref(request);
        return NULL;
    }
    json_t *reply = lb_channel_call(channel, request, LB_NEVER, error);
    lb_channel_close(channel);
    json_object_del(reply, "ok");
    return reply;
}

bool lb_parse_job(const char *text, uint32_t *job, lb_error *error)
{
    return lb_parse_count(text, 1, INT32_MAX, job, error) ||
           lb_bad_input(error, "a job goes by its number, which `lambdabed jobs` shows: %s",
                        error->text);
}

lb_path lb_partition_name(const json_t *job)
{
    lb_strv hosts = lb_strv_from_json(json_object_get(job, "partition"));
    lb_path name =
        lb_path_of("%.16s%s%.16s", hosts.count ? hosts.items[0] : "", hosts.count > 1 ? "-" : "",
                   hosts.count > 1 ? hosts.items[hosts.count - 1] : "");
    lb_strv_clear(&hosts);
    return name;
}
