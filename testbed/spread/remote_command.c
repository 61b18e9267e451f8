#include "testbed/spread/remote_command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/child.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/spread/message.h"
#include "testbed/spread/worker_calls.h"

#define STREAMS 3

/* Lets go of all of init's descriptors. Those that stay get the numbers from 0 on. */
static void keep_only(const int *fds, size_t count)
{
    const int numbers[] = {0, 1, 2, 3};
    lb_error error;
    if (!lb_place_descriptors(fds, numbers, count, &error))
        lb_give_up(&error);
    close_range((unsigned)count, ~0U, 0);
}

/* Returns how many bytes it has passed on. At the end, the descriptor is closed. */
static size_t forward(int *fd, int socket, lb_peer_kind kind)
{
    static char bytes[65536];
    ssize_t size = read(*fd, bytes, sizeof bytes);
    if (size < 0 && errno == EAGAIN)
        return 0;
    lb_peer_send(socket, kind, bytes, (size_t)MAX(size, 0));
    if (size <= 0)
        lb_close(fd);
    return (size_t)MAX(size, 0);
}

/* The stand-in. */

typedef struct {
    int socket, signals;
    int input; /* -1 after its end */
    bool may_send, has_exited;
} stand_in;

/* The caller may have made its descriptor non-blocking. As in a pipeline, a command whose reader
 * has gone gets SIGPIPE. */
static void write_out(const stand_in *self, int fd, const lb_peer_message *message)
{
    for (size_t done = 0; done < message->size;) {
        poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        ssize_t size = write(fd, message->bytes + done, message->size - done);
        if (size < 0 && errno != EAGAIN) {
            lb_peer_send_number(self->socket, LB_PEER_SIGNAL, SIGPIPE);
            return;
        }
        done += (size_t)MAX(size, 0);
    }
    if (!message->size)
        close(fd);
}

/* What the command has left running may still write, so a child goes on. */
static void take_on_status(stand_in *self, int status)
{
    if (fork() != 0)
        _exit(status);
    lb_close(&self->input);
    self->has_exited = true;
}

static void take_from_worker(stand_in *self)
{
    lb_peer_message message;
    lb_error error;
    if (!lb_peer_receive(self->socket, &message, &error)) {
        if (self->has_exited)
            _exit(0);
        lb_give_up(&error);
    }
    self->may_send |= message.kind == LB_PEER_TAKEN;
    if (message.kind == LB_PEER_OUTPUT || message.kind == LB_PEER_ERRORS)
        write_out(self, message.kind == LB_PEER_OUTPUT ? STDOUT_FILENO : STDERR_FILENO, &message);
    if (message.kind == LB_PEER_EXIT)
        take_on_status(self, lb_peer_number(&message));
    free(message.bytes);
}

static void take_standard_descriptors(const lb_spawning *spawning)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int fds[STREAMS] = {null, null, null};
    for (size_t i = 0; i < MIN(spawning->fd_count, spawning->request->descriptor_count); i++)
        if (spawning->request->descriptors[i] < STREAMS)
            fds[spawning->request->descriptors[i]] = spawning->fds[i];
    keep_only(fds, STREAMS);
}

static noreturn void stand_in_for(const lb_spawning *spawning, uint32_t machine)
{
    lb_start_afresh();
    take_standard_descriptors(spawning);
    if (spawning->request->terminal) /* so that it gets Ctrl-C */
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    lb_error error;
    lb_init_request request = {.operation = LB_INIT_SPAWN, .spawn = *spawning->request};
    stand_in self = {.socket = lb_worker_ask(spawning->spec, machine, LB_PEER_SPAWN,
                                             lb_init_request_encode(&request), &error),
                     .signals = signalfd(-1, &all, SFD_CLOEXEC),
                     .input = STDIN_FILENO,
                     .may_send = true};
    if (self.socket < 0)
        lb_give_up(&error);
    for (struct signalfd_siginfo signal;;) {
        struct pollfd watched[] = {{self.socket, POLLIN, 0},
                                   {self.signals, POLLIN, 0},
                                   {self.may_send ? self.input : -1, POLLIN, 0}};
        poll(watched, LB_COUNT(watched), -1);
        if (watched[2].revents)
            self.may_send = !forward(&self.input, self.socket, LB_PEER_INPUT);
        if (watched[1].revents && read(self.signals, &signal, sizeof signal) > 0)
            lb_peer_send_number(self.socket, LB_PEER_SIGNAL, (int)signal.ssi_signo);
        if (watched[0].revents)
            take_from_worker(&self);
    }
}

pid_t lb_remote_spawn(const lb_spawning *spawning, uint32_t machine, lb_error *error)
{
    pid_t pid = fork();
    if (pid == 0)
        stand_in_for(spawning, machine);
    if (pid < 0)
        lb_fail(error, "cannot start a process: %s", strerror(errno));
    return pid;
}

/* The parent. */

typedef struct {
    int pipes[STREAMS]; /* by the command's descriptor; -1 after the end */
    int socket;
    pid_t command; /* 0 once it has ended */
    int death;
    lb_peer_message input; /* There is one at a time, so a signal never waits behind input. */
    size_t written;
} parent;

static void take_from_lead(parent *self)
{
    lb_peer_message message;
    if (!lb_peer_receive(self->socket, &message, &(lb_error){0})) {
        lb_spawn_signal(self->command, SIGKILL);
        _exit(0);
    }
    if (message.kind == LB_PEER_INPUT && message.size) {
        self->input = message;
        self->written = 0;
        return;
    }
    if (message.kind == LB_PEER_INPUT)
        lb_close(&self->pipes[STDIN_FILENO]);
    else
        lb_spawn_signal(self->command, lb_peer_number(&message));
    free(message.bytes);
}

static void write_input(parent *self)
{
    ssize_t size = write(self->pipes[STDIN_FILENO], self->input.bytes + self->written,
                         self->input.size - self->written);
    if (size < 0 && errno != EAGAIN)
        lb_close(&self->pipes[STDIN_FILENO]);
    if (size < 0 || (self->written += (size_t)size) < self->input.size)
        return;
    free(self->input.bytes);
    self->input.bytes = NULL;
    lb_peer_send(self->socket, LB_PEER_TAKEN, NULL, 0);
}

static size_t forward_output(parent *self, int stream)
{
    return forward(&self->pipes[stream], self->socket,
                   stream == STDOUT_FILENO ? LB_PEER_OUTPUT : LB_PEER_ERRORS);
}

/* All that the command has written goes ahead of its status. */
static void report_exit(parent *self)
{
    for (int stream = STDOUT_FILENO; stream < STREAMS; stream++) {
        int left = 0;
        ioctl(self->pipes[stream], FIONREAD, &left);
        while (left > 0 && self->pipes[stream] >= 0)
            left -= (int)forward_output(self, stream);
    }
    lb_peer_send_number(self->socket, LB_PEER_EXIT, lb_child_wait(self->command));
    self->command = 0;
    lb_close(&self->death);
    lb_close(&self->pipes[STDIN_FILENO]);
}

static noreturn void attend(parent *self)
{
    const int *pipes = self->pipes;
    while (self->command || pipes[STDOUT_FILENO] >= 0 || pipes[STDERR_FILENO] >= 0) {
        struct pollfd watched[] = {{self->input.bytes ? pipes[STDIN_FILENO] : -1, POLLOUT, 0},
                                   {pipes[STDOUT_FILENO], POLLIN, 0},
                                   {pipes[STDERR_FILENO], POLLIN, 0},
                                   {self->socket, POLLIN, 0},
                                   {self->death, POLLIN, 0}};
        poll(watched, LB_COUNT(watched), -1);
        if (watched[STDIN_FILENO].revents)
            write_input(self);
        for (int stream = STDOUT_FILENO; stream < STREAMS; stream++)
            if (watched[stream].revents)
                forward_output(self, stream);
        if (watched[STREAMS].revents)
            take_from_lead(self);
        if (watched[STREAMS + 1].revents)
            report_exit(self);
    }
    /* Closing with input unread would reset the connection, and lose what is under way. */
    shutdown(self->socket, SHUT_WR);
    for (char unread[4096]; read(self->socket, unread, sizeof unread) > 0;)
        continue;
    _exit(0);
}

bool lb_remote_serve(lb_spawning spawning, int socket, lb_error *error)
{
    int in[2];
    int out[2];
    int errors[2];
    int own[2]; /* It stands for the client, so the command runs as this process's user. */
    if (pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, own) < 0)
        return lb_fail(error, "cannot make a pipe: %s", strerror(errno));
    lb_init_spawn request = *spawning.request;
    request.descriptors = (uint32_t[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    request.descriptor_count = spawning.fd_count = STREAMS;
    request.terminal = false;
    spawning.request = &request;
    spawning.client = own[0];
    spawning.fds = (int[]){in[0], out[1], errors[1]};
    pid_t command = lb_spawn(&spawning, error);
    if (command < 0)
        return false;
    keep_only((int[]){in[1], out[0], errors[0], socket}, STREAMS + 1);
    for (int stream = 0; stream < STREAMS; stream++)
        fcntl(stream, F_SETFL, O_NONBLOCK);
    attend(&(parent){.pipes = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                     .socket = STREAMS,
                     .command = command,
                     .death = pidfd_open(command, 0)});
}
