#include "testbed/submit/scheduler_client.h"

#include <fnmatch.h>

#include "common/units.h"
#include "testbed/init/daemon_specifications.h"

lb_path lb_scheduler_socket(const lb_cluster *cluster)
{
    return lb_state_path(cluster->name, LB_STATE_GANG "/" LB_SCHEDULER_SOCKET);
}

/* Init keeps the socket of a daemon that it has given up, so a job would wait for it for ever. */
static bool check_daemons(const lb_cluster *cluster, lb_error *error)
{
    for (size_t i = 0; i < cluster->info.stopped_count; i++) {
        const char *name = cluster->info.stopped[i].name;
        if (cluster->info.stopped[i].given_up &&
            fnmatch("@(*-gang|" LB_SCHEDULER_DAEMON ")", name, FNM_EXTMATCH) == 0)
            return lb_fail(error, "%s kept dying and was given up; see %s/%s.log", name,
                           lb_state_path(cluster->name, LB_STATE_LOGS).text, name);
    }
    return true;
}

lb_channel *lb_scheduler_connect(const lb_cluster *cluster, lb_error *error)
{
    const lb_init_request request = {.operation = LB_INIT_SCHEDULE};
    bool started =
        lb_init_call(cluster->socket, &request, NULL, NULL, error) && check_daemons(cluster, error);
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

lb_text lb_host_range_name(char *const *hosts, size_t count)
{
    return lb_sprintf("%.16s%s%.16s", count ? hosts[0] : "", count > 1 ? "-" : "",
                      count > 1 ? hosts[count - 1] : "");
}
