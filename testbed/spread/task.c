#include "testbed/spread/task.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/child.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "testbed/slurm/allocation.h"
#include "testbed/slurm/step.h"
#include "testbed/spread/message.h"
#include "testbed/spread/sharing.h"
#include "testbed/spread/worker_part.h"

typedef struct {
    lb_slurm_allocation allocation;
    lb_slurm_place place;
    lb_secret secret;
    int command; /* a socket */
} task;

static bool arrive(task *self, uint16_t port, lb_error *error)
{
    const char *secret = getenv(LB_SECRET_VARIABLE);
    snprintf(self->secret.text, sizeof self->secret.text, "%s", secret ? secret : "");
    unsetenv(LB_SECRET_VARIABLE);
    if (!lb_slurm_allocation_enter(&self->allocation, error))
        return false;
    self->command =
        lb_peer_connect(self->place.launcher.text, port, &self->secret, true, -1, error);
    if (self->command < 0)
        return lb_fail(error,
                       "%s; if a firewall keeps the nodes from this machine, start the command "
                       "inside a job, with sbatch",
                       error->text);
    lb_task_arrival arrival = {.version = LB_VERSION,
                               .name = self->allocation.node.text,
                               .step = self->place.step.text,
                               .number = self->place.task,
                               .count = self->place.tasks,
                               .cores = self->allocation.cores,
                               .timing = lb_core_time()};
    lb_peer_send_json(self->command, LB_PEER_ARRIVAL,
                      lb_record_encode(&lb_task_arrival_type, &arrival));
    return true;
}

static void send_timing(const task *self)
{
    lb_core_timing timing = lb_core_time();
    lb_peer_send_json(self->command, LB_PEER_TIMING,
                      lb_record_encode(&lb_core_timing_type, &timing));
}

static bool await_orders(const task *self, lb_peer_message *orders)
{
    while (lb_peer_receive(self->command, orders, &(lb_error){0})) {
        if (orders->kind == LB_PEER_MARK)
            lb_sharing_answer(self->command, orders);
        else if (orders->kind == LB_PEER_TIMING)
            send_timing(self);
        else
            return true;
        free(orders->bytes);
    }
    return false;
}

static bool enter_folder(const task *self, const char *folder, lb_error *error)
{
    return chdir(folder) == 0 ||
           lb_fail(error,
                   "the node %s cannot reach the current folder %s; work on a file system that the "
                   "nodes share",
                   self->allocation.node.text, LB_SHOWN_PATH(folder));
}

static bool lead(const task *self, const lb_peer_message *message, lb_lead_runner *run, int *status,
                 lb_error *error)
{
    lb_lead_part part = {.secret = self->secret, .command = self->command};
    return lb_peer_decode(message, &lb_lead_orders_type, &part.orders, error) &&
           enter_folder(self, part.orders.folder, error) && run(&part, status, error);
}

static bool work(const task *self, const lb_peer_message *message, lb_error *error)
{
    static lb_worker_orders orders;
    close(self->command);
    if (!lb_peer_decode(message, &lb_worker_orders_type, &orders, error) ||
        !enter_folder(self, orders.folder, error))
        return false;
    orders.machines.own = self->place.task;
    return lb_worker_part_run(&orders, &self->secret, error) ||
           lb_machine_blame(self->allocation.node.text, error);
}

static noreturn void become_part(const task *self, const lb_peer_message *orders,
                                 lb_lead_runner *run)
{
    int status = 0;
    lb_error error;
    bool done = orders->kind == LB_PEER_LEAD_ORDERS ? lead(self, orders, run, &status, &error)
                                                    : work(self, orders, &error);
    fflush(NULL);
    if (!done)
        lb_give_up(&error);
    _exit(status);
}

/* Slurm ends a job with SIGTERM to all its processes, which is no failure of this machine. */
static void pass_on(const task *self, pid_t part, int number)
{
    if (number == SIGTERM)
        lb_peer_send(self->command, LB_PEER_CANCELLED, NULL, 0);
    else
        kill(part, number);
}

/* Without the command there is nobody to work for. */
static int watch_over(const task *self, pid_t part, const lb_signals *signals)
{
    struct pollfd watched[] = {
        {pidfd_open(part, 0), POLLIN, 0}, {self->command, POLLIN, 0}, {signals->fd, POLLIN, 0}};
    while (poll(watched, LB_COUNT(watched), -1) < 0 || !watched[0].revents) {
        lb_peer_message message = {0};
        if (watched[2].revents)
            pass_on(self, part, lb_signals_take(signals).number);
        if (watched[1].revents && !lb_peer_receive(self->command, &message, &(lb_error){0}))
            watched[1].fd = -1;
        if (watched[1].revents)
            kill(part, message.bytes ? lb_peer_number(&message) : SIGKILL);
        free(message.bytes);
    }
    close(watched[0].fd);
    return lb_child_wait(part);
}

/* If the child is killed, its init becomes ours, and removes the state before it ends. */
static int obey(const task *self, const lb_peer_message *orders, lb_lead_runner *run)
{
    lb_signals signals = lb_signals_watch();
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t part = fork();
    if (part == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(signals.fd);
        sigprocmask(SIG_SETMASK, &signals.saved_mask, NULL);
        become_part(self, orders, run);
    }
    if (part < 0)
        lb_give_up(&(lb_error){.text = "cannot start a process; see `ulimit -u`"});
    int status = watch_over(self, part, &signals);
    while (wait(NULL) > 0)
        continue;
    lb_state_sweep();
    return status;
}

bool lb_spread_task_run(uint16_t port, lb_lead_runner *run, lb_error *error)
{
    task self = {0};
    if (!lb_slurm_place_find(&self.place, error))
        return false;
    if (!arrive(&self, port, error)) {
        lb_machine_blame(self.allocation.node.text, error);
        signal(SIGTERM, SIG_IGN);
        lb_slurm_step_end(self.place.step.text);
        return false;
    }
    lb_peer_message first;
    if (!await_orders(&self, &first))
        return true;
    int status = first.kind == LB_PEER_SIGNAL ? LB_EXIT_SIGNAL + lb_peer_number(&first)
                                              : obey(&self, &first, run);
    free(first.bytes);
    lb_peer_send_number(self.command, LB_PEER_EXIT, status);
    /* Closing with a signal unread would reset the connection, and lose the status. */
    for (char unread[64]; read(self.command, unread, sizeof unread) > 0;)
        continue;
    return true;
}
