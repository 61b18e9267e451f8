/* The gang scheduler's daemon on a host. It stops and resumes ranks as the scheduler says, reports
 * when their frames have landed, and serves their calls. Without the scheduler it ends, and its
 * ranks with it. */
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "common/ipc/loop.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/units.h"
#include "scheduler/host/commands.h"
#include "scheduler/host/drain.h"
#include "scheduler/host/rank_input.h"
#include "scheduler/host/ranks.h"

static lb_host_daemon host;
static struct event *timer;

static void on_command(void *context, json_t *json)
{
    (void)context;
    lb_gang_message command;
    lb_error error;
    if (lb_gang_decode(json, &command, &error))
        lb_host_daemon_execute(&host, &command);
    else
        lb_log("%s", error.text);
    lb_gang_clear(&command);
    lb_ipc_connection_reply(host.scheduler, NULL);
}

static void on_scheduler_gone(void *context)
{
    (void)context;
    lb_log("the scheduler has closed the connection");
    const lb_host_job *job = NULL;
    const lb_host_rank *rank = NULL;
    LIST_FOREACH (job, &host.jobs, next)
        LIST_FOREACH (rank, &job->ranks, next)
            kill(-rank->leader.pid, SIGKILL);
    exit(1);
}

static void on_accepted(void *context, int fd)
{
    lb_host_rank_accept(context, fd);
}

/* It only ends the loop's wait, after which main calls step. */
static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
}

/* Returns when to call it again. */
static lb_time step(void)
{
    lb_time due = LB_NEVER;
    lb_host_job *job = NULL;
    LIST_FOREACH (job, &host.jobs, next) {
        lb_host_rank *rank = NULL;
        LIST_FOREACH (rank, &job->ranks, next) {
            lb_time again = lb_rank_input_step(rank);
            due = MIN(due, again);
        }
        lb_time again = lb_host_drain_step(job);
        due = MIN(due, again);
    }
    return due;
}

/* The daemon makes the connection, but is the server on it: the scheduler sends the commands. */
static bool connect_to_scheduler(const char *path, lb_error *error)
{
    static const lb_ipc_connection_handlers handlers = {.request = on_command,
                                                        .finished = on_scheduler_gone};
    lb_channel *channel = lb_channel_connect(path, error);
    if (!channel)
        return false;
    int fd = fcntl(lb_channel_fd(channel), F_DUPFD_CLOEXEC, 0);
    if (fd < 0 || evutil_make_socket_nonblocking(fd) < 0)
        lb_fail(error, "cannot keep the connection to %s: %s", path, strerror(errno));
    else
        host.scheduler = lb_ipc_connection_new(host.loop, fd, &handlers, NULL);
    lb_channel_close(channel);
    return host.scheduler;
}

typedef struct {
    uint32_t host;
    const char *scheduler; /* the path of its socket */
} options;

static bool parse_options(int argc, char **argv, options *given, lb_error *error)
{
    static const struct option known[] = {
        {"host", required_argument, NULL, 'h'}, {"scheduler", required_argument, NULL, 's'}, {0}};
    const char *number = NULL;
    int option = 0;
    while ((option = getopt_long(argc, argv, "", known, NULL)) == 'h' || option == 's')
        *(option == 'h' ? &number : &given->scheduler) = optarg;
    if (option != -1 || optind < argc || !number || !given->scheduler)
        return lb_bad_input(error, "usage: lambdabed-gang --host NUMBER --scheduler SOCKET");
    return lb_parse_count(number, 0, UINT32_MAX, &given->host, error);
}

static bool set_up(const options *given, lb_error *error)
{
    if (!(host.loop = event_base_new()))
        return lb_fail(error, "cannot make an event loop");
    host.folder = dirname(lb_strdup(given->scheduler));
    lb_ipc_listener_new(host.loop, LB_GANG_LISTENER_FD, on_accepted, &host);
    timer = lb_exact_timer_new(host.loop, on_timer, NULL, error);
    return timer && lb_connections_prepare(error) && connect_to_scheduler(given->scheduler, error);
}

int main(int argc, char **argv)
{
    lb_error error;
    options given = {0};
    if (!parse_options(argc, argv, &given, &error) || !set_up(&given, &error)) {
        lb_log("%s", error.text);
        return 1;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    lb_host_daemon_send(&host, LB_GANG_MESSAGE(LB_GANG_HELLO, 0, .hello.host = given.host));
    while (event_base_loop(host.loop, EVLOOP_ONCE) == 0)
        lb_timer_set(timer, step());
    return 1;
}
