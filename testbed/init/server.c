#include "testbed/init/server.h"

#include <event2/event.h>
#include <stdlib.h>

#include "common/descriptors.h"
#include "common/ipc/channel.h"
#include "common/log.h"
#include "common/membership.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/init/class.h"
#include "testbed/init/requests.h"
#include "testbed/init/spawn.h"
#include "testbed/init/tracing.h"

static void send_failure(const lb_init_client *client, const lb_error *failure)
{
    lb_fd_message_send(client->fd, lb_reply_from_error(failure), NULL, 0, &(lb_error){0});
}

/* A job has mpirun on the head node for as long as it lasts. So once a member has no command there,
 * whatever else they have in the cluster has left its job, and would run in others' time slices. */
static void forget_command(lb_init_client *client)
{
    bool is_last = client->command && client->is_member && client->is_on_head;
    client->command = 0;
    const lb_init_client *other = NULL;
    LIST_FOREACH (other, &client->state->clients, entry)
        is_last &= !(other->command && other->is_on_head && other->user == client->user);
    if (is_last)
        lb_class_kill_processes(client->user);
}

/* The event goes before the socket: a child that has not yet executed its program shares the
 * socket, so closing alone would leave it in the epoll set. */
static void disconnect(lb_init_client *client)
{
    lb_init_state *state = client->state;
    lb_spawn_signal(client->command, SIGKILL);
    if (client->is_member)
        forget_command(client);
    event_free(client->readable);
    lb_close(&client->fd);
    client->traces = false;
    lb_tracing_end_if_unwanted(state);
    if (client != state->lifeline) {
        LIST_REMOVE(client, entry);
        free(client);
    } else if (!state->detached) {
        lb_info("the command that started the cluster has let go of it");
        state->stop_at = 0;
    }
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    lb_init_client *client = context;
    lb_fd_message message;
    lb_error error;
    if (!lb_fd_message_receive(fd, 0, &message, &error)) {
        disconnect(client);
        return;
    }
    if (!lb_init_handle(client, &message, &error)) {
        lb_debug("the request of client %d has failed: %s", fd, error.text);
        send_failure(client, &error);
    }
    lb_fd_message_clear(&message);
}

lb_init_client *lb_init_server_add(lb_init_state *state, int fd)
{
    lb_init_client *client = lb_malloc(sizeof *client);
    *client = (lb_init_client){
        .state = state,
        .fd = fd,
        .user = lb_peer_user(fd),
        .readable = event_new(state->base, fd, EV_READ | EV_PERSIST, on_readable, client)};
    client->is_member = lb_is_member(client->user, lb_class_owner(state->spec));
    event_add(client->readable, NULL);
    LIST_INSERT_HEAD(&state->clients, client, entry);
    return client;
}

void lb_init_server_command_ended(lb_init_state *state, pid_t pid, int wait_status)
{
    lb_init_client *client = NULL;
    LIST_FOREACH (client, &state->clients, entry) {
        if (client->command != pid)
            continue;
        lb_debug("command %d has ended with status %d", pid, lb_exit_status(wait_status));
        forget_command(client);
        lb_init_reply_exit(client, lb_exit_status(wait_status));
    }
}

void lb_init_server_announce_failure(const lb_init_state *state, const lb_error *failure)
{
    const lb_init_client *client = NULL;
    LIST_FOREACH (client, &state->clients, entry)
        send_failure(client, failure);
}
