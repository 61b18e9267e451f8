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
#include "testbed/cluster/planner_process.h"
#include "testbed/cluster/progress.h"

#define GRACE_PERIOD (3 * LB_SECOND)
#define LOOK_PERIOD (250 * LB_MILLISECOND) /* for a planner's failure */

typedef struct {
    const lb_command *command;
    lb_terminal *terminal;
    lb_time deadline;
    bool terminating; /* It has been told to end, and is killed at the deadline. */
    bool timed_out;
} waiter;

void lb_command_signal(int socket, int number)
{
    lb_error ignored; /* A cluster that has gone shows when the socket is read. */
    lb_init_send(socket, &(lb_init_request){.operation = LB_INIT_SIGNAL, .signal = {number}},
                 &ignored);
}

static void begin_grace_period(waiter *self)
{
    if (!self->terminating)
        self->deadline = lb_now() + GRACE_PERIOD;
    self->terminating = true;
}

static void forward_signal(waiter *self)
{
    lb_signal signal = lb_signals_take(self->command->signals);
    if (signal.number == SIGWINCH && self->terminal->kind == LB_TERMINAL_PTY)
        lb_terminal_resize(self->terminal);
    else if (signal.number && !(signal.from_terminal && self->command->shares_terminal))
        lb_command_signal(self->command->socket, signal.number);
    if (lb_signal_ends(signal.number) && !signal.from_terminal)
        begin_grace_period(self);
}

static void on_deadline(waiter *self)
{
    lb_command_signal(self->command->socket, self->terminating ? SIGKILL : SIGTERM);
    self->timed_out = self->timed_out || !self->terminating;
    self->deadline = LB_NEVER;
    begin_grace_period(self);
}

/* Ends the command if its cluster's planner has failed. Returns when to look again. */
static lb_time watch_planner(waiter *self)
{
    if (!self->command->cluster || self->terminating)
        return LB_NEVER;
    if (lb_planner_has_failed(self->command->cluster, &(lb_error){0})) {
        lb_command_signal(self->command->socket, SIGTERM);
        begin_grace_period(self);
    }
    return lb_now() + LOOK_PERIOD;
}

static void wait_for_reply(waiter *self)
{
    for (lb_progress_line line = {.cluster = self->command->cluster};;) {
        lb_time progress = lb_progress_line_update(&line);
        lb_time look = watch_planner(self);
        struct pollfd watched[4] = {{.fd = self->command->socket, .events = POLLIN},
                                    {.fd = self->command->signals->fd, .events = POLLIN}};
        lb_terminal_watch(self->terminal, &watched[2]);
        poll(watched, LB_COUNT(watched),
             lb_poll_timeout(lb_now(), MIN(MIN(progress, look), self->deadline)));
        if (watched[0].revents)
            return;
        if (watched[1].revents)
            forward_signal(self);
        lb_terminal_move(self->terminal, &watched[2]);
        if (lb_now() >= self->deadline)
            on_deadline(self);
    }
}

bool lb_command_finish(int socket, int *status, lb_error *error)
{
    lb_fd_message message;
    lb_init_reply reply;
    bool ended = lb_fd_message_receive(socket, 0, &message, error) &&
                 lb_reply_ok(message.body, error) &&
                 lb_init_reply_decode(LB_INIT_SPAWN, message.body, &reply, error);
    if (ended)
        *status = reply.exit.status;
    lb_fd_message_clear(&message);
    return ended;
}

static bool await_status(const lb_command *command, lb_terminal *terminal, int *status,
                         lb_error *error)
{
    waiter self = {.command = command,
                   .terminal = terminal,
                   .deadline = command->timeout ? lb_now() + command->timeout : LB_NEVER};
    wait_for_reply(&self);
    lb_terminal_close(terminal);
    bool ended = lb_command_finish(command->socket, status, error);
    if (ended && self.timed_out)
        *status = LB_EXIT_TIMEOUT;
    if (self.timed_out)
        lb_log("the command was ended after its --timeout of %s",
               lb_format_duration(command->timeout).text);
    return ended;
}

bool lb_command_await(const lb_command *command, const lb_init_request *request, int *status,
                      lb_error *error)
{
    lb_terminal none = lb_terminal_open(LB_TERMINAL_NOTHING);
    return lb_init_send(command->socket, request, error) &&
           await_status(command, &none, status, error);
}

static size_t count_of(char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

static size_t read_limits(lb_init_limit limits[RLIM_NLIMITS])
{
    size_t count = 0;
    for (struct rlimit limit; count < RLIM_NLIMITS && getrlimit((int)count, &limit) == 0; count++)
        limits[count] = (lb_init_limit){(long long)limit.rlim_cur, (long long)limit.rlim_max};
    return count;
}

bool lb_command_start(int socket, const char *host, char *const *argv, lb_user user,
                      const lb_terminal *terminal, lb_error *error)
{
    lb_path folder;
    if (!getcwd(folder.text, sizeof folder.text))
        return lb_fail(error, "cannot tell the current folder: %s", strerror(errno));
    mode_t mask = umask(0);
    umask(mask);
    size_t count = 0;
    int *fds = lb_inherited_descriptors(&count);
    uint32_t *numbers = lb_calloc(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (uint32_t)fds[i];
        fds[i] = lb_terminal_substitute(terminal, fds[i]);
    }
    lb_init_limit limits[RLIM_NLIMITS];
    lb_init_request request = {.operation = LB_INIT_SPAWN,
                               .spawn = {.host = host,
                                         .folder = folder.text,
                                         .argv = (char **)argv,
                                         .argc = count_of(argv),
                                         .environment = environ,
                                         .environment_count = count_of(environ),
                                         .umask = mask,
                                         .limits = limits,
                                         .limit_count = read_limits(limits),
                                         .uid = user.uid,
                                         .gid = user.gid,
                                         .descriptors = numbers,
                                         .descriptor_count = count,
                                         .terminal = terminal->kind == LB_TERMINAL_PTY}};
    bool sent = lb_fd_message_send(socket, lb_init_request_encode(&request), fds, count, error);
    free(numbers);
    free(fds);
    return sent;
}

bool lb_command_run(const lb_command *command, const char *host, char *const *argv, lb_user user,
                    int *status, lb_error *error)
{
    lb_terminal terminal = lb_terminal_open(command->terminal);
    bool ended = lb_command_start(command->socket, host, argv, user, &terminal, error) &&
                 await_status(command, &terminal, status, error);
    lb_terminal_close(&terminal);
    return ended;
}
