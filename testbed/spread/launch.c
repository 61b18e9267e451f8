#include "testbed/spread/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "common/child.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/signals.h"
#include "testbed/report/provenance.h"
#include "testbed/slurm/step.h"
#include "testbed/spread/arrivals.h"
#include "testbed/spread/message.h"
#include "testbed/spread/orders.h"
#include "testbed/spread/peer.h"
#include "testbed/spread/stream_relay.h"

#define ARRIVAL_PATIENCE (120 * LB_SECOND) /* after the first; a node may run a long prolog */
#define SRUN_PATIENCE LB_SECOND            /* for the last output, when a task will never end */
#define FOREGROUND_CHECK (100 * LB_MILLISECOND)

enum {
    SIGNALS,
    SRUN,
    GATE,
    INPUT,
    OUTPUT,
    TASKS /* and on, by number */
};

typedef struct {
    lb_signals signals;
    lb_gate *gate;
    pid_t srun;
    lb_stream_relay input; /* only from a terminal */
    lb_stream_relay output;
    struct pollfd *watched;
    lb_lead_orders orders;
    lb_arrival_checks checks;
    size_t arrived, connected;
    lb_time deadline;
    bool is_ending; /* The outcome is settled. */
    bool has_failed, has_absentee;
    int status;
    lb_error *error;
} launch;

static void tell_workers(const launch *self, lb_peer_kind kind, const lb_peer_message *message)
{
    for (size_t task = 1; task < self->orders.task_count; task++)
        lb_peer_send(self->watched[TASKS + task].fd, kind, message->bytes, message->size);
}

/* The first outcome counts. */
static void end_all(launch *self, int status, const lb_error *failure)
{
    if (self->is_ending)
        return;
    self->is_ending = true;
    self->deadline = LB_NEVER;
    self->status = status;
    self->has_failed = failure;
    self->has_absentee |= self->arrived < MAX(self->orders.task_count, 1);
    if (failure)
        *self->error = *failure;
    for (size_t task = 0; task < self->orders.task_count; task++)
        lb_peer_send_number(self->watched[TASKS + task].fd, LB_PEER_SIGNAL, SIGKILL);
}

static void expect(launch *self, size_t count)
{
    self->orders.tasks = lb_calloc(count, sizeof *self->orders.tasks);
    self->orders.task_count = count;
    self->watched = lb_realloc(self->watched, TASKS + count, sizeof *self->watched);
    for (size_t task = 0; task < count; task++)
        self->watched[TASKS + task] = (struct pollfd){-1, POLLIN, 0};
    self->deadline = lb_now() + ARRIVAL_PATIENCE;
}

static void close_gate(launch *self)
{
    lb_gate_close(self->gate);
    self->gate = NULL;
    self->watched[GATE].fd = -1;
}

static void take_arrival(launch *self, int socket)
{
    lb_peer_message message;
    lb_task_arrival task = {0};
    lb_error error;
    bool ok = (lb_peer_receive(socket, &message, &error) ||
               lb_fail(&error, "a task has ended at its start: %s", error.text)) &&
              lb_peer_decode(&message, &lb_task_arrival_type, &task, &error);
    free(message.bytes);
    if (ok && !self->orders.tasks)
        expect(self, task.count);
    if (!ok || self->is_ending ||
        !lb_arrival_check(&self->checks, &self->orders, &task, socket, &error)) {
        end_all(self, 0, &error);
        lb_record_clear(&lb_task_arrival_type, &task);
        close(socket);
        return;
    }
    self->orders.tasks[task.number] = task;
    self->watched[TASKS + task.number].fd = socket;
    self->connected++;
    if (++self->arrived < self->orders.task_count)
        return;
    self->deadline = LB_NEVER;
    close_gate(self);
    lb_arrivals_confirm_timings(&self->orders, &self->watched[TASKS]);
    lb_peer_send_json(self->watched[TASKS + LB_LEAD].fd, LB_PEER_LEAD_ORDERS,
                      lb_record_encode(&lb_lead_orders_type, &self->orders));
}

/* A worker ends with 0 when it has lost the lead, whose status then follows. */
static void take_exit(launch *self, size_t task, int status)
{
    const char *name = self->orders.tasks[task].name;
    lb_error error;
    if (status == LB_EXIT_SIGNAL + SIGKILL && task != LB_LEAD)
        lb_fail(&error, "the machine %s is lost: its task was killed", name);
    else
        lb_fail(&error, "the run has ended, as the machine %s has failed", name);
    if (task == LB_LEAD || status != 0)
        end_all(self, status, task == LB_LEAD ? NULL : &error);
}

static void hear(launch *self, size_t task)
{
    int *socket = &self->watched[TASKS + task].fd;
    lb_peer_message message;
    lb_error error;
    bool is_there = lb_peer_receive(*socket, &message, &error);
    if (!is_there || message.kind == LB_PEER_EXIT) {
        lb_close(socket);
        self->connected--;
    }
    if (!is_there) {
        self->has_absentee = true;
        if (!self->has_failed && !self->gate) /* The lead may have gone without its counts. */
            self->is_ending = false;
        lb_fail(&error, "the machine %s is lost: %s; to avoid it, add --sbatch --exclude=%s",
                self->orders.tasks[task].name, error.text, self->orders.tasks[task].name);
        end_all(self, 0, &error);
    } else if (message.kind == LB_PEER_EXIT) {
        take_exit(self, task, lb_peer_number(&message));
    } else if (message.kind == LB_PEER_CANCELLED) {
        lb_fail(&error,
                "the run was ended by SIGTERM to its task on %s; Slurm sends that when a job is "
                "cancelled or pre-empted, or reaches its time limit",
                self->orders.tasks[task].name);
        end_all(self, 0, &error);
    } else if (!self->is_ending) {
        tell_workers(self, LB_PEER_WORKER_ORDERS, &message);
    }
    free(message.bytes);
}

static void take_signal(launch *self)
{
    int number = lb_signals_take(&self->signals).number;
    if (self->is_ending && lb_signal_ends(number))
        self->deadline = 0;
    else if (!self->gate)
        lb_peer_send_number(self->watched[TASKS + LB_LEAD].fd, LB_PEER_SIGNAL, number);
    else if (lb_signal_ends(number))
        end_all(self, LB_EXIT_SIGNAL + number, NULL);
}

static bool is_in_background(const launch *self)
{
    pid_t foreground = self->input.source < 0 ? -1 : tcgetpgrp(self->input.source);
    return foreground >= 0 && foreground != getpgrp();
}

static void take_input(launch *self)
{
    lb_stream_relay_continue(&self->input);
    if (self->input.source < 0)
        lb_close(&self->input.sink);
}

/* On one machine, the command's own write would have failed. */
static void take_output(launch *self)
{
    int known = self->output.failure;
    lb_stream_relay_continue(&self->output);
    self->watched[OUTPUT] = lb_stream_relay_awaits(&self->output);
    if (self->output.failure != known && !self->is_ending && !self->gate)
        lb_peer_send_number(self->watched[TASKS + LB_LEAD].fd, LB_PEER_SIGNAL, SIGTERM);
}

static void take_end_of_srun(launch *self)
{
    int status = lb_child_wait(self->srun);
    lb_error error;
    self->srun = 0;
    lb_close(&self->watched[SRUN].fd);
    lb_fail(&error,
            "Slurm's srun has ended with status %d before all machines were there; it says why "
            "above, and takes the options of --sbatch",
            status);
    if (self->gate)
        end_all(self, 0, &error);
}

static void give_up_on_arrivals(launch *self)
{
    lb_strv present = {0};
    for (size_t task = 0; task < self->orders.task_count; task++)
        if (self->orders.tasks[task].name)
            lb_strv_add(&present, "%s", self->orders.tasks[task].name);
    char *names = lb_strv_join(present.items, ", ");
    lb_error error;
    lb_fail(&error, "only %zu of %zu machines have reported within %d seconds: %s", self->arrived,
            self->orders.task_count, (int)(ARRIVAL_PATIENCE / LB_SECOND), names);
    free(names);
    lb_strv_clear(&present);
    end_all(self, 0, &error);
}

static void take_events(launch *self)
{
    size_t tasks = self->orders.task_count;
    lb_time wake = self->deadline;
    self->watched[INPUT] = lb_stream_relay_awaits(&self->input);
    if (is_in_background(self)) {
        self->watched[INPUT].fd = -1;
        wake = MIN(wake, lb_now() + FOREGROUND_CHECK);
    }
    if (poll(self->watched, TASKS + tasks, lb_poll_timeout(lb_now(), wake)) < 0)
        return;
    for (size_t task = 0; task < tasks; task++)
        if (self->watched[TASKS + task].revents)
            hear(self, task);
    if (self->watched[SIGNALS].revents)
        take_signal(self);
    if (self->watched[INPUT].revents && !is_in_background(self))
        take_input(self);
    if (self->watched[OUTPUT].revents)
        take_output(self);
    if (self->watched[SRUN].revents)
        take_end_of_srun(self);
    int socket = self->gate ? lb_gate_take(self->gate) : -1;
    if (socket >= 0)
        take_arrival(self, socket);
}

/* Srun would wait for minutes for a task on a machine that is lost. */
static void follow(launch *self)
{
    while (!self->is_ending || self->connected || self->srun || self->watched[OUTPUT].fd >= 0) {
        if (!self->is_ending && lb_now() >= self->deadline)
            give_up_on_arrivals(self);
        if (self->is_ending && self->has_absentee && !self->connected)
            self->deadline = MIN(self->deadline, lb_now() + (self->arrived ? SRUN_PATIENCE : 0));
        if (self->is_ending && lb_now() >= self->deadline)
            break;
        take_events(self);
    }
    const char *step = NULL;
    for (size_t task = 0; task < self->orders.task_count; task++) {
        step = step ? step : self->orders.tasks[task].step;
        lb_close(&self->watched[TASKS + task].fd);
    }
    if (self->srun)
        lb_slurm_step_abandon(self->srun, step);
}

static bool start_srun(launch *self, char *const *options, uint16_t port, lb_error *error)
{
    bool has_terminal = tcgetpgrp(STDIN_FILENO) >= 0;
    int input[2] = {STDIN_FILENO, -1};
    int output[2];
    if (pipe2(output, O_CLOEXEC) < 0 || (has_terminal && pipe2(input, O_CLOEXEC) < 0))
        return lb_fail(error, "cannot make a pipe: %s", strerror(errno));
    lb_text port_text = lb_sprintf("%u", port);
    self->srun =
        lb_slurm_step_start(options, (char *[]){LB_SPREAD_TASK_OPTION, port_text.text, NULL},
                            input[0], output[1], error);
    close(output[1]);
    self->output = (lb_stream_relay){.source = output[0], .sink = STDOUT_FILENO};
    if (has_terminal) {
        close(input[0]);
        self->input = (lb_stream_relay){.source = dup(STDIN_FILENO), .sink = input[1]};
    }
    return self->srun > 0;
}

static bool start(launch *self, char *const *options, lb_error *error)
{
    lb_secret secret;
    lb_port_range range;
    uint16_t port = 0;
    if (!(self->orders.folder = getcwd(NULL, 0)))
        return lb_fail(error, "cannot tell the current folder: %s", strerror(errno));
    if (!lb_secret_make(&secret, error) || !lb_slurm_port_range(&range.first, &range.last, error) ||
        !(self->gate = lb_gate_open(&secret, range, &port, error)))
        return false;
    self->signals = lb_signals_watch();
    setenv(LB_SECRET_VARIABLE, secret.text, true);
    bool started = start_srun(self, options, port, error);
    unsetenv(LB_SECRET_VARIABLE);
    if (!started)
        return false;
    self->watched[SIGNALS] = (struct pollfd){self->signals.fd, POLLIN, 0};
    self->watched[SRUN] = (struct pollfd){pidfd_open(self->srun, 0), POLLIN, 0};
    self->watched[GATE] = (struct pollfd){lb_gate_fd(self->gate), POLLIN, 0};
    self->watched[OUTPUT] = lb_stream_relay_awaits(&self->output);
    (void)signal(SIGPIPE, SIG_IGN);
    return true;
}

bool lb_spread_launch(char *const *options, const lb_strv *folders, int *status, lb_error *error)
{
    launch self = {.watched = lb_calloc(TASKS, sizeof *self.watched),
                   .orders.command_line = lb_provenance_command(),
                   .checks.folders = folders,
                   .input = {.source = -1, .sink = -1},
                   .output.source = -1,
                   .deadline = LB_NEVER,
                   .error = error};
    bool started = start(&self, options, error);
    if (started)
        follow(&self);
    *status = self.output.failure == EPIPE ? LB_EXIT_SIGNAL + SIGPIPE : self.status;
    if (self.output.failure && self.output.failure != EPIPE && !self.has_failed)
        self.has_failed =
            !lb_fail(error, "cannot write the command's output: %s", strerror(self.output.failure));
    lb_close(&self.input.source);
    lb_close(&self.input.sink);
    lb_close(&self.output.source);
    lb_gate_close(self.gate);
    lb_record_clear(&lb_lead_orders_type, &self.orders);
    free(self.watched);
    return started && !self.has_failed;
}
