/* The scheduler's process on the head node. It connects the state machine of scheduler.h to the
 * peers' sockets, to the history's files, and to a timer that is exact to the nanosecond. */
#include <getopt.h>
#include <signal.h>
#include <sys/stat.h>

#include "common/ipc/loop.h"
#include "common/ipc/server.h"
#include "common/log.h"
#include "common/membership.h"
#include "common/memory.h"
#include "scheduler/head/scheduler.h"

/* A peer that does not read, such as a stopped process, must neither hold up the scheduler nor fill
 * its memory. It loses the messages beyond this many. */
#define MAX_BACKLOG 100000

typedef struct {
    lb_ipc_connection *connection;
    lb_sender sender;
    size_t backlog; /* messages since its connection last had room */
} peer;

static struct event_base *loop;
static struct event *timer;
static lb_scheduler *scheduler;
static lb_history history;
static uid_t class_owner;

static void step(void)
{
    lb_timer_set(timer, lb_scheduler_step(scheduler, lb_now()));
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    step();
}

static void send_to(void *context, void *receiver, const lb_gang_message *message)
{
    (void)context;
    peer *to = receiver;
    to->backlog = lb_ipc_connection_has_room(to->connection) ? 0 : to->backlog + 1;
    if (to->backlog <= MAX_BACKLOG)
        lb_ipc_connection_push(to->connection, lb_gang_encode(message));
}

static void record(void *context, lb_history_entry entry)
{
    lb_history_append(context, entry);
}

/* Many messages have no reply, and some have it much later. So the server's request ends at once,
 * and the state machine sends replies like any other message. */
static void on_message(void *context, json_t *json)
{
    peer *from = context;
    lb_gang_message message;
    lb_error error;
    if (!lb_gang_decode(json, &message, &error)) {
        lb_ipc_connection_refuse(from->connection, &error);
        return;
    }
    lb_debug("'%s' for job %u", lb_gang_op_name(message.op), message.job);
    lb_scheduler_receive(scheduler, from, from->sender, &message, lb_now());
    lb_gang_clear(&message);
    lb_ipc_connection_reply(from->connection, NULL);
    step();
}

static void on_closed(void *context)
{
    peer *gone = context;
    lb_scheduler_lose(scheduler, gone, lb_now());
    lb_ipc_connection_free(gone->connection);
    free(gone);
    step();
}

static lb_sender sender_at(int fd)
{
    uid_t user = lb_peer_user(fd);
    if (lb_is_member(user, class_owner))
        return (lb_sender){LB_SENDER_MEMBER, user};
    return (lb_sender){user != 0 && user == class_owner ? LB_SENDER_OWNER : LB_SENDER_TRUSTED,
                       user};
}

static void on_accepted(void *context, int fd)
{
    (void)context;
    static const lb_ipc_connection_handlers handlers = {
        .request = on_message, .finished = on_closed, .always_reads = true};
    peer *fresh = lb_calloc(1, sizeof *fresh);
    fresh->sender = sender_at(fd);
    fresh->connection = lb_ipc_connection_new(loop, fd, &handlers, fresh);
}

typedef struct {
    const char *topology, *name, *folder, *policy, *quantum;
    const char *class_owner; /* may be NULL */
} options;

static bool parse_options(int argc, char **argv, options *given, lb_error *error)
{
    static const struct option known[] = {{"topology", required_argument, NULL, 0},
                                          {"name", required_argument, NULL, 0},
                                          {"folder", required_argument, NULL, 0},
                                          {"policy", required_argument, NULL, 0},
                                          {"quantum", required_argument, NULL, 0},
                                          {"class-owner", required_argument, NULL, 0},
                                          {0}};
    const char **values[] = {&given->topology, &given->name,    &given->folder,
                             &given->policy,   &given->quantum, &given->class_owner};
    int result = 0;
    for (int which = 0; (result = getopt_long(argc, argv, "", known, &which)) == 0;)
        *values[which] = optarg;
    bool ok = result == -1 && optind == argc;
    for (size_t i = 0; i < LB_COUNT(values); i++)
        ok = ok && (*values[i] || values[i] == &given->class_owner);
    return ok || lb_bad_input(error, "usage: lambdabed-scheduler --topology FILE --name NAME "
                                     "--folder FOLDER --policy POLICY --quantum TIME "
                                     "[--class-owner UID]");
}

static bool set_up(const options *given, lb_error *error)
{
    lb_gang_settings settings = {0};
    uint32_t last_job = 0;
    if (!lb_parse_class_owner(given->class_owner, &class_owner, error))
        return false;
    if (given->class_owner) /* Members can enter the folder, for its sockets. */
        umask(0077);
    lb_topology *topology = lb_topology_load(given->topology, error);
    if (!topology || !lb_gang_settings_parse(given->policy, given->quantum, &settings, error) ||
        !lb_history_open(&history, given->folder, &settings, &last_job, error))
        return false;
    snprintf(topology->name, sizeof topology->name, "%s", given->name);
    scheduler = lb_scheduler_new(topology, settings, last_job,
                                 (lb_scheduler_io){&history, send_to, record});
    if (!(loop = event_base_new()))
        return lb_fail(error, "cannot make an event loop");
    lb_ipc_listener_new(loop, LB_GANG_LISTENER_FD, on_accepted, NULL);
    timer = lb_exact_timer_new(loop, on_timer, NULL, error);
    return timer;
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
    return event_base_dispatch(loop);
}
