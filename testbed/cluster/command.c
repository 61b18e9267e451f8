#include "testbed/cluster/command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/ipc/channel.h"
#include "common/ipc/fd_message.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/units.h"
#include "testbed/cluster/progress.h"

#define GRACE (3 * LB_SECOND)

typedef struct {
    const lb_command *command;
    lb_terminal *relay;
    lb_time deadline;
    bool ending; /* it has been told to end, and the deadline is that of its grace */
    bool timed_out;
} vigil;

void lb_command_signal(int socket, int number)
{
    lb_error ignored; /* A cluster that has gone shows when the socket is read. */
    lb_fd_message_send(socket, json_pack("{ss si}", "op", "signal", "number", number), NULL, 0,
                       &ignored);
}

static void begin_grace(vigil *self)
{
    if (!self->ending)
        self->deadline = lb_now() + GRACE;
    self->ending = true;
}

static void hear_signal(vigil *self)
{
    lb_signal signal = lb_signals_take(self->command->signals);
    if (signal.number == SIGWINCH && self->relay->kind == LB_TERMINAL_PTY)
        lb_terminal_resize(self->relay);
    else if (signal.number && !(signal.from_terminal && self->command->shares_terminal))
        lb_command_signal(self->command->socket, signal.number);
    if (lb_signal_ends(signal.number) && !signal.from_terminal)
        begin_grace(self);
}

static void pass_deadline(vigil *self)
{
    lb_command_signal(self->command->socket, self->ending ? SIGKILL : SIGTERM);
    self->timed_out = self->timed_out || !self->ending;
    self->deadline = LB_NEVER;
    begin_grace(self);
}

static void keep_vigil(vigil *self)
{
    for (lb_progress_line line = {.cluster = self->command->cluster};;) {
        lb_time progress = lb_progress_line_tend(&line);
        struct pollfd watched[4] = {{.fd = self->command->socket, .events = POLLIN},
                                    {.fd = self->command->signals->fd, .events = POLLIN}};
        lb_terminal_watch(self->relay, &watched[2]);
        poll(watched, LB_COUNT(watched), lb_poll_timeout(lb_now(), MIN(progress, self->deadline)));
        if (watched[0].revents)
            return;
        if (watched[1].revents)
            hear_signal(self);
        lb_terminal_move(self->relay, &watched[2]);
        if (lb_now() >= self->deadline)
            pass_deadline(self);
    }
}

bool lb_command_finish(int socket, int *status, lb_error *error)
{
    lb_fd_message reply;
    bool ended = lb_fd_message_receive(socket, 0, &reply, error) && lb_reply_ok(reply.body, error);
    if (ended)
        *status = (int)lb_json_integer(reply.body, "status");
    lb_fd_message_clear(&reply);
    return ended;
}

static bool await_status(const lb_command *command, lb_terminal *relay, int *status,
                         lb_error *error)
{
    vigil self = {.command = command,
                  .relay = relay,
                  .deadline = command->timeout ? lb_now() + command->timeout : LB_NEVER};
    keep_vigil(&self);
    lb_terminal_close(relay);
    bool ended = lb_command_finish(command->socket, status, error);
    if (ended && self.timed_out)
        *status = LB_EXIT_TIMEOUT;
    if (self.timed_out)
        lb_log("the command was ended after its --timeout of %s",
               lb_format_duration(command->timeout).text);
    return ended;
}

bool lb_command_await(const lb_command *command, json_t *request, int *status, lb_error *error)
{
    lb_terminal none = lb_terminal_open(LB_TERMINAL_NOTHING);
    return lb_fd_message_send(command->socket, request, NULL, 0, error) &&
           await_status(command, &none, status, error);
}

static json_t *current_limits(void)
{
    json_t *limits = json_array();
    struct rlimit limit;
    for (int resource = 0; getrlimit(resource, &limit) == 0; resource++)
        json_array_append_new(
            limits, json_pack("[II]", (json_int_t)limit.rlim_cur, (json_int_t)limit.rlim_max));
    return limits;
}

static json_t *spawn_request(const char *host, char *const *argv, lb_user user, lb_error *error)
{
    lb_path folder;
    if (!getcwd(folder.text, sizeof folder.text)) {
        lb_fail(error, "cannot tell the current folder: %s", strerror(errno));
        return NULL;
    }
    mode_t mask = umask(0);
    umask(mask);
    return json_pack("{ss so so so so si so sI sI}", "op", "spawn", "host", lb_bytes_to_json(host),
                     "argv", lb_strv_to_json(argv), "environment", lb_strv_to_json(environ),
                     "folder", lb_bytes_to_json(folder.text), "umask", (int)mask, "limits",
                     current_limits(), "uid", (json_int_t)user.uid, "gid", (json_int_t)user.gid);
}

bool lb_command_start(int socket, const char *host, char *const *argv, lb_user user,
                      const lb_terminal *relay, lb_error *error)
{
    json_t *request = spawn_request(host, argv, user, error);
    if (!request)
        return false;
    size_t count = 0;
    int *fds = lb_inherited_descriptors(&count);
    json_t *numbers = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(numbers, json_integer(fds[i]));
        fds[i] = lb_terminal_substitute(relay, fds[i]);
    }
    json_object_set_new(request, "descriptors", numbers);
    json_object_set_new(request, "terminal", json_boolean(relay->kind == LB_TERMINAL_PTY));
    bool sent = lb_fd_message_send(socket, request, fds, count, error);
    free(fds);
    return sent;
}

bool lb_command_run(const lb_command *command, const char *host, char *const *argv, lb_user user,
                    int *status, lb_error *error)
{
    lb_terminal relay = lb_terminal_open(command->relay);
    bool ended = lb_command_start(command->socket, host, argv, user, &relay, error) &&
                 await_status(command, &relay, status, error);
    lb_terminal_close(&relay);
    return ended;
}
