#include "testbed/cluster/start.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/ipc/channel.h"
#include "common/ipc/fd_message.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/cluster/capacity.h"
#include "testbed/cluster/doctor.h"
#include "testbed/cluster/network_status.h"
#include "testbed/cluster/progress.h"
#include "testbed/init/isolation.h"

#define START_TIMEOUT (60 * LB_SECOND)
#define START_TIMEOUT_PER_LINK (LB_SECOND / 2)
#define POLL_PERIOD (20 * LB_MILLISECOND)

typedef struct {
    lb_started *started;
    const lb_signals *signals;
    bool is_worker;           /* It has no switches to wait for. */
    lb_channel *controller;   /* NULL until the nodes are built */
    lb_time ask_at;           /* LB_NEVER while there is nobody to ask, or a question is open */
    lb_network_status status; /* the controller's latest */
} startup;

bool lb_started_take_signal(lb_started *started, const lb_signals *signals, lb_error *error)
{
    int number = lb_signals_take(signals).number;
    if (!lb_signal_ends(number))
        return true;
    started->interrupted_by = number;
    return lb_fail(error, "start-up was interrupted");
}

static bool read_init(startup *self, lb_error *error)
{
    const lb_cluster *cluster = &self->started->cluster;
    lb_fd_message message;
    bool built = lb_fd_message_receive(cluster->socket, 0, &message, error) &&
                 lb_reply_ok(message.body, error);
    lb_fd_message_clear(&message);
    self->status.ready = self->is_worker;
    if (!built || self->is_worker)
        return built;
    self->controller =
        lb_channel_connect(lb_state_path(cluster->name, LB_STATE_CONTROL_SOCKET).text, error);
    self->ask_at = 0;
    return self->controller != NULL;
}

/* If the controller has died, init is about to say why. */
static void lose_controller(startup *self)
{
    lb_channel_close(self->controller);
    self->controller = NULL;
}

static void ask_controller(startup *self)
{
    lb_error ignored;
    json_t *request = lb_network_status_request();
    if (self->controller && !lb_channel_send(self->controller, request, &ignored))
        lose_controller(self);
    json_decref(request);
    self->ask_at = LB_NEVER;
}

static bool read_controller(startup *self, lb_error *error)
{
    json_t *reply = NULL;
    if (!lb_channel_receive(self->controller, 0, &reply, &(lb_error){0}))
        lose_controller(self);
    if (!reply)
        return true;
    lb_network_status_clear(&self->status);
    bool ok = lb_reply_ok(reply, error) && lb_network_status_decode(reply, &self->status, error);
    json_decref(reply);
    self->ask_at = lb_now() + POLL_PERIOD;
    return ok;
}

static bool explain_lateness(const startup *self, lb_error *error)
{
    const char *cause = "Mininet has not finished building the network";
    if (self->controller)
        cause = self->status.answered ? "the standing circuits or the ring are not set up"
                                      : "the controller is silent";
    for (size_t i = 0; i < self->status.switch_count; i++) {
        const lb_network_switch *one = &self->status.switches[i];
        if (one->programmed)
            continue;
        lb_path logs = lb_state_path(self->started->cluster.name, LB_STATE_LOGS);
        char *last_lines =
            lb_file_tail(lb_path_of("%s/%s-vswitchd.log", logs.text, one->name).text, 5);
        lb_fail(error, "start-up took too long: switch %s is not programmed\n%s", one->name,
                last_lines);
        free(last_lines);
        return false;
    }
    return lb_fail(error, "start-up took too long: %s", cause);
}

static void show_progress(const startup *self, lb_time elapsed)
{
    char *of_driver =
        lb_file_tail(lb_state_path(self->started->cluster.name, LB_STATE_PROGRESS).text, 1);
    lb_log("starting for %.0f s: %s", (double)elapsed / LB_SECOND,
           lb_start_step(of_driver, &self->status).text);
    free(of_driver);
}

static bool await_network(startup *self, lb_time deadline, lb_error *error)
{
    lb_start_progress progress = lb_start_progress_begin(lb_now());
    while (!self->status.ready) {
        if (lb_now() >= deadline)
            return explain_lateness(self, error);
        if (lb_now() >= self->ask_at)
            ask_controller(self);
        if (lb_start_progress_is_due(&progress, lb_now()))
            show_progress(self, lb_now() - progress.began);
        struct pollfd watched[] = {
            {.fd = self->signals->fd, .events = POLLIN},
            {.fd = self->started->cluster.socket, .events = POLLIN},
            {.fd = self->controller ? lb_channel_fd(self->controller) : -1, .events = POLLIN},
        };
        poll(watched, LB_COUNT(watched),
             lb_poll_timeout(lb_now(), MIN(MIN(self->ask_at, progress.due), deadline)));
        if ((watched[0].revents && !lb_started_take_signal(self->started, self->signals, error)) ||
            (watched[1].revents && !read_init(self, error)) ||
            (watched[2].revents && !read_controller(self, error)))
            return false;
    }
    return true;
}

static bool fork_init(const lb_cluster_spec *spec, const lb_signals *signals, lb_started *started,
                      lb_error *error)
{
    int lifeline[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, lifeline) < 0)
        return lb_fail(error, "cannot make a socket: %s", strerror(errno));
    signal(SIGCHLD, SIG_DFL); /* Nobody can wait for a child while this is ignored. */
    started->init = lb_fork_isolated(spec->rootless, error);
    if (started->init == 0) {
        close(lifeline[0]);
        close(signals->fd);
        lb_init_main(spec, lifeline[1]);
    }
    close(lifeline[1]);
    started->cluster.socket = lifeline[0];
    return started->init > 0;
}

/* A cluster that is too large for a job on all of its hosts still serves smaller jobs. */
static bool check_capacity(const lb_cluster_spec *spec, lb_error *error)
{
    lb_error lack;
    bool with_job = spec->takes_all_hosts;
    if (!lb_capacity_check(spec->topology, &spec->machines, with_job, "", error))
        return false;
    if (!with_job && !lb_capacity_check(spec->topology, &spec->machines, true, "", &lack))
        lb_error_print(&lack);
    return true;
}

bool lb_start(const lb_cluster_spec *spec, const lb_signals *signals, lb_started *started,
              lb_error *error)
{
    *started = (lb_started){.cluster.socket = -1};
    snprintf(started->cluster.name, sizeof started->cluster.name, "%s", spec->name);
    startup self = {.started = started,
                    .signals = signals,
                    .is_worker = lb_is_worker(&spec->machines),
                    .ask_at = LB_NEVER};
    lb_time timeout = START_TIMEOUT +
                      (lb_time)((double)spec->topology->optical.setup * spec->dilation) +
                      START_TIMEOUT_PER_LINK * (lb_time)spec->topology->link_count;
    bool ready = lb_doctor_require_clock(error) && check_capacity(spec, error) &&
                 fork_init(spec, signals, started, error) &&
                 await_network(&self, lb_now() + timeout, error) &&
                 lb_cluster_describe(&started->cluster, error);
    lb_channel_close(self.controller);
    lb_network_status_clear(&self.status);
    if (!ready)
        lb_started_end(started);
    return ready;
}

bool lb_started_end(lb_started *started)
{
    lb_cluster_close(&started->cluster);
    int status = 0;
    if (started->init > 0)
        waitpid(started->init, &status, 0);
    if (WIFSIGNALED(status))
        lb_state_sweep();
    started->init = 0;
    return status == 0;
}
