/* lambdabed-events CLUSTER: carries out the topology's events, counting from the start of the
 * cluster's first MPI job, and notes each in the state folder. Init starts it, on the clock. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/abi/job_log.h"
#include "common/abi/virtual_time.h"
#include "common/ipc/fd_message.h"
#include "common/process.h"
#include "controller/optical/state_file.h"
#include "testbed/cluster/cluster.h"
#include "testbed/init/daemon_specifications.h"

static bool kill_daemon(const lb_cluster *cluster, const json_t *victim, lb_error *error)
{
    lb_path name = lb_path_of(LB_CONTROLLER_DAEMON);
    if (json_object_get(victim, "switch"))
        name = lb_path_of(LB_SWITCH_DAEMON, lb_json_text(victim, "switch"));
    if (json_object_get(victim, "board"))
        name = lb_path_of(LB_BOARD_DAEMON, lb_json_text(victim, "board"));
    pid_t pid = lb_cluster_pid(cluster, name.text);
    return (pid > 0 && kill(pid, SIGKILL) == 0) || lb_fail(error, "%s is not running", name.text);
}

static bool carry_out(const lb_cluster *cluster, const json_t *event, lb_error *error)
{
    json_t *for_init = json_incref(json_object_get(event, "init"));
    json_t *for_controller = json_incref(json_object_get(event, "controller"));
    if (!for_init && !for_controller)
        return kill_daemon(cluster, json_object_get(event, "kill"), error);
    json_t *reply = for_init ? lb_fd_message_call(cluster->socket, for_init, NULL, error)
                             : lb_cluster_control(cluster, for_controller, LB_NEVER, error);
    json_decref(reply);
    return reply;
}

static lb_time await_first_job(const char *cluster)
{
    lb_path ledger = lb_state_path(cluster, LB_STATE_JOB_LOG);
    int changes = inotify_init1(IN_CLOEXEC);
    lb_error error;
    if (inotify_add_watch(changes, ledger.text, IN_MODIFY) < 0) {
        lb_fail(&error, "cannot watch %s: %s; raise the limits in /proc/sys/fs/inotify",
                ledger.text, strerror(errno));
        lb_give_up(&error);
    }
    lb_time started = 0;
    for (char events[4096]; !(started = lb_job_log_first_start(ledger.text));)
        if (read(changes, events, sizeof events) < 0 && errno != EINTR)
            break;
    close(changes);
    return started;
}

int main(int argc, char **argv)
{
    lb_cluster cluster;
    lb_error error = {.text = "usage: lambdabed-events CLUSTER"};
    if (argc != 2)
        lb_give_up(&error);
    lb_time began = await_first_job(argv[1]);
    lb_virtual_time()->hold(true); /* Init is outside the clock. */
    if (!lb_cluster_open(&cluster, argv[1], &error))
        lb_give_up(&error);
    lb_virtual_time()->hold(false);
    json_t *outcomes = json_array();
    size_t index = 0;
    const json_t *event = NULL;
    json_array_foreach (cluster.topology->events, index, event) {
        struct timespec due = lb_timespec_of(
            began + (lb_time)(json_real_value(json_object_get(event, "at")) * LB_SECOND + 0.5));
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR)
            continue;
        /* The controller is on the clock, and may need time. */
        lb_virtual_time()->hold(!json_object_get(event, "controller"));
        bool done = carry_out(&cluster, event, &error);
        lb_virtual_time()->hold(false);
        json_array_append_new(
            outcomes, json_pack("{sf so}", "seconds", (double)(lb_now() - began) / LB_SECOND,
                                "error", done ? json_null() : lb_bytes_to_json(error.text)));
        if (!lb_state_replace(lb_state_path(cluster.name, LB_STATE_EVENTS).text,
                              json_incref(outcomes), "the events", &error))
            lb_give_up(&error);
    }
    json_decref(outcomes);
    lb_cluster_close(&cluster);
    return 0;
}
