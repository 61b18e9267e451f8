/* The scheduler's process on the head node: its connections and its timer. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/timerfd.h>

#include "common/ipc/channel.h"
#include "common/log.h"
#include "scheduler/head/scheduler.h"
#include "scheduler/history.h"

static struct event_base *loop;
static int timer;
static lb_scheduler *scheduler;
static lb_history history;

/* libevent's own timers have only microseconds. Setting this one also clears it. */
static void step(void)
{
    lb_time due = lb_scheduler_step(scheduler, lb_now());
    struct itimerspec setting = {.it_value = lb_timespec_of(due == LB_NEVER ? 0 : due)};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    step();
}

/* One that does not read, as in a stopped process, holds nobody up. */
static void send_to(void *context, void *peer, json_t *message)
{
    (void)context;
    char *text = json_dumps(message, JSON_COMPACT);
    if (evbuffer_get_length(bufferevent_get_output(peer)) < LB_CHANNEL_MAX_LINE)
        evbuffer_add_printf(bufferevent_get_output(peer), "%s\n", text);
    free(text);
    json_decref(message);
}

static void record(void *context, json_t *line)
{
    lb_history_append(context, line);
}

static void on_event(struct bufferevent *peer, short what, void *context)
{
    (void)what, (void)context;
    lb_scheduler_lose(scheduler, peer, lb_now());
    bufferevent_free(peer);
    step();
}

static void on_readable(struct bufferevent *peer, void *context)
{
    struct evbuffer *input = bufferevent_get_input(peer);
    for (char *line = NULL; (line = evbuffer_readln(input, NULL, EVBUFFER_EOL_LF)); free(line)) {
        json_t *message = json_loads(line, 0, NULL);
        lb_scheduler_receive(scheduler, peer, message, lb_now());
        json_decref(message);
    }
    if (evbuffer_get_length(input) > LB_CHANNEL_MAX_LINE)
        on_event(peer, BEV_EVENT_ERROR, context);
    else
        step();
}

static void on_connection(struct evconnlistener *listener, evutil_socket_t fd,
                          struct sockaddr *address, int size, void *context)
{
    (void)listener, (void)address, (void)size;
    struct bufferevent *peer = bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(peer, on_readable, NULL, on_event, context);
    bufferevent_enable(peer, EV_READ);
}

static bool set_up(int argc, char **argv, lb_error *error)
{
    lb_gang_settings settings;
    uint32_t last_job = 0;
    if (argc != 6)
        return lb_bad_input(error,
                            "usage: lambdabed-scheduler TOPOLOGY NAME FOLDER POLICY QUANTUM");
    lb_topology *topology = lb_topology_load(argv[1], error);
    if (!topology || !lb_gang_settings_parse(argv[4], argv[5], &settings, error) ||
        !lb_history_open(&history, argv[3], &settings, &last_job, error))
        return false;
    snprintf(topology->name, sizeof topology->name, "%s", argv[2]);
    scheduler = lb_scheduler_new(topology, settings, last_job,
                                 (lb_scheduler_io){&history, send_to, record});
    loop = event_base_new();
    timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    struct event *alarm =
        loop ? event_new(loop, timer, EV_READ | EV_PERSIST, on_timer, NULL) : NULL;
    return (timer >= 0 && alarm && event_add(alarm, NULL) == 0 &&
            evconnlistener_new(loop, on_connection, NULL, 0, 0, LB_GANG_LISTENER_FD)) ||
           lb_fail(error, "cannot make an event loop");
}

int main(int argc, char **argv)
{
    lb_error error;
    if (!set_up(argc, argv, &error)) {
        lb_log("%s", error.text);
        return 1;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    return event_base_dispatch(loop);
}
