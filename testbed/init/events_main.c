/* lambdabed-events --cluster NAME: carries out the topology's events, counting from the start of
 * the cluster's first MPI job, and notes each in the state folder. Init starts it, on the clock.
 *
 * Init keeps real time. So this program holds the clock while it waits for init, and an event takes
 * effect at exactly its emulated time. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/abi/job_log.h"
#include "common/abi/virtual_time.h"
#include "common/files.h"
#include "common/ipc/fd_message.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/cluster/cluster.h"
#include "testbed/init/daemon_specifications.h"
#include "topologies/model/events.h"

static bool kill_daemon(const lb_cluster *cluster, uint32_t node, lb_error *error)
{
    const lb_topology *topology = cluster->topology;
    char name[LB_DAEMON_NAME_SIZE] = LB_CONTROLLER_DAEMON;
    if (node < topology->host_count)
        snprintf(name, sizeof name, LB_BOARD_DAEMON, topology->nodes[node].name);
    else if (node != LB_NO_NODE)
        snprintf(name, sizeof name, LB_SWITCH_DAEMON, topology->nodes[node].name);
    pid_t pid = lb_cluster_pid(cluster, name);
    return (pid > 0 && kill(pid, SIGKILL) == 0) || lb_fail(error, "%s is not running", name);
}

static bool is_for_controller(const lb_topology_event *event)
{
    return event->action != LB_ACTION_KILL && event->action != LB_ACTION_LINK &&
           event->action != LB_ACTION_SWITCH && event->action != LB_ACTION_TRAFFIC;
}

static bool carry_out(const lb_cluster *cluster, const lb_topology_event *event, lb_error *error)
{
    if (event->action == LB_ACTION_KILL)
        return kill_daemon(cluster, event->node, error);
    json_t *request = lb_topology_event_request(cluster->topology, event);
    json_t *reply = is_for_controller(event)
                        ? lb_cluster_control(cluster, request, LB_NEVER, error)
                        : lb_fd_message_call(cluster->socket, request, NULL, error);
    json_decref(reply);
    return reply;
}

/* Waits for the event's time. The outcome, for the report, has its first time and first error. */
static void run_event(const lb_cluster *cluster, const lb_topology_event *event, lb_time began,
                      uint32_t earlier, json_t *outcome)
{
    struct timespec due = lb_timespec_of(began + event->at + earlier * event->every);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR)
        continue;
    lb_error error;
    /* The controller is on the clock, and may need time to answer. */
    lb_virtual_time()->hold(!is_for_controller(event));
    bool done = carry_out(cluster, event, &error);
    lb_virtual_time()->hold(false);
    lb_info("%s: %s", event->what, done ? "done" : error.text);
    if (!earlier)
        json_object_update_new(outcome, json_pack("{sf sn}", "seconds",
                                                  (double)(lb_now() - began) / LB_SECOND, "error"));
    if (!done && json_is_null(json_object_get(outcome, "error")))
        json_object_set_new(outcome, "error", lb_bytes_to_json(error.text));
    json_object_set_new(outcome, "times", json_integer(earlier + 1));
}

/* `done` says how often each has happened. Gives the number of events once all are over. */
static size_t next_event(const lb_topology *topology, const uint32_t *done)
{
    size_t next = topology->event_count;
    lb_time soonest = LB_NEVER;
    for (size_t i = 0; i < topology->event_count; i++) {
        const lb_topology_event *event = &topology->events[i];
        if (done[i] < event->times && event->at + done[i] * event->every < soonest) {
            soonest = event->at + done[i] * event->every;
            next = i;
        }
    }
    return next;
}

/* Events are in the order of their first times, so each new outcome is the last in the array. */
static void run_events(const lb_cluster *cluster, lb_time began)
{
    const lb_topology *topology = cluster->topology;
    uint32_t *done = lb_calloc(topology->event_count, sizeof *done);
    json_t *outcomes = json_array();
    for (size_t i; (i = next_event(topology, done)) < topology->event_count; done[i]++) {
        if (!done[i])
            json_array_append_new(outcomes, json_object());
        run_event(cluster, &topology->events[i], began, done[i], json_array_get(outcomes, i));
        lb_error error;
        if (!lb_file_replace_json(lb_state_path(cluster->name, LB_STATE_EVENTS).text,
                                  json_incref(outcomes), "the events", &error))
            lb_give_up(&error);
    }
    json_decref(outcomes);
    free(done);
}

static lb_time await_first_job(const char *cluster)
{
    lb_path job_log = lb_state_path(cluster, LB_STATE_JOB_LOG);
    int changes = inotify_init1(IN_CLOEXEC);
    lb_error error;
    if (inotify_add_watch(changes, job_log.text, IN_MODIFY) < 0) {
        lb_fail(&error, "cannot watch %s: %s; raise the limits in /proc/sys/fs/inotify",
                job_log.text, strerror(errno));
        lb_give_up(&error);
    }
    lb_time started = 0;
    for (char events[4096]; !(started = lb_job_log_first_start(job_log.text));)
        if (read(changes, events, sizeof events) < 0 && errno != EINTR)
            break;
    close(changes);
    return started;
}

static const char *parse_options(int argc, char **argv)
{
    static const struct option options[] = {{"cluster", required_argument, NULL, 'c'}, {0}};
    const char *cluster = NULL;
    int option = 0;
    while ((option = getopt_long(argc, argv, "", options, NULL)) == 'c')
        cluster = optarg;
    if (option != -1 || optind < argc || !cluster)
        lb_give_up(&(lb_error){.text = "usage: lambdabed-events --cluster NAME"});
    return cluster;
}

int main(int argc, char **argv)
{
    const char *name = parse_options(argc, argv);
    lb_time began = await_first_job(name);
    lb_cluster cluster;
    lb_error error;
    lb_virtual_time()->hold(true);
    if (!lb_cluster_open(&cluster, name, &error))
        lb_give_up(&error);
    lb_virtual_time()->hold(false);
    run_events(&cluster, began);
    lb_cluster_close(&cluster);
    return 0;
}
