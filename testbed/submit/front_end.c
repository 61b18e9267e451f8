#include "testbed/submit/front_end.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"
#include "mpi-plugin/launch/launcher.h"
#include "scheduler/ranges.h"
#include "scheduler/rank/hold.h"
#include "testbed/cluster/command.h"
#include "testbed/cluster/progress.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/submit/keyboard.h"
#include "testbed/submit/scheduler_client.h"

#define BACKGROUND_POLL_PERIOD (200 * LB_MILLISECOND)
#define NO_STATUS (-1)

/* A command on the head node. */
typedef struct {
    int socket; /* -1 unless it runs */
    lb_terminal terminal;
} child;

typedef struct {
    const lb_front_end *job;
    uint32_t id;           /* 0 until the scheduler has answered */
    lb_channel *scheduler; /* NULL once it has gone */
    lb_signals signals;
    child mpirun, debugger;
    bool queued;
    bool has_debugged;
    bool is_post_mortem; /* The debugger only prints a deadlock's stacks, and the job then ends. */
    bool interrupted;    /* by Ctrl-C, once */
    int status;          /* mpirun's */
    int own_status;      /* takes the place of mpirun's, unless it is NO_STATUS */
    int next_signal;     /* for both commands, at the deadline; 0 until they are to end */
    lb_time deadline;
    lb_error *error;
} front_end;

/* A broken connection is noticed when it is read. */
static void tell(front_end *self, const lb_gang_message *message)
{
    if (self->scheduler)
        lb_gang_send(self->scheduler, message, &(lb_error){0});
}

/* Releases `argv`. In a class, init starts only commands that name their job. */
static bool start_child(front_end *self, child *fresh, lb_strv *argv, lb_terminal terminal)
{
    setenv(LB_JOB_VARIABLE, lb_sprintf("%u", self->id).text, true);
    fresh->socket = lb_state_connect(self->job->cluster->name, LB_STATE_INIT_SOCKET);
    fresh->terminal = terminal;
    bool started = lb_command_start(fresh->socket, LB_HEAD_NAME, argv->items, self->job->user,
                                    &fresh->terminal, self->error);
    lb_strv_clear(argv);
    return started;
}

static void close_child(child *gone)
{
    lb_close(&gone->socket);
    lb_keyboard_close(&gone->terminal);
}

static void set_variables(const front_end *self)
{
    const char *cluster = self->job->cluster->name;
    setenv(LB_DAEMONS_VARIABLE, lb_state_path(cluster, LB_STATE_GANG).text, true);
    if (self->job->hold)
        setenv(LB_HOLD_VARIABLE, lb_state_path(cluster, LB_HOLD_LIBRARY).text, true);
    lb_launcher_in_use()->prepare_submitted_job(lb_state_path(cluster, LB_RANK_PROGRAM).text);
}

static bool start_mpirun(front_end *self, uint32_t first, uint32_t count)
{
    const lb_topology *topology = self->job->cluster->topology;
    lb_strv hosts = {0};
    for (uint32_t i = 0; i < count; i++)
        lb_strv_add(&hosts, "%s:%u", topology->nodes[first + i].name, topology->slots);
    char *list = lb_strv_join(hosts.items, ",");
    /* The input may have to go to a debugger later, so then mpirun must not take it itself. */
    const lb_terminal_kind inputs[] = {[LB_HOLD_NONE] = LB_TERMINAL_JOB,
                                       [LB_HOLD_START] = LB_TERMINAL_NOTHING,
                                       [LB_HOLD_CRASH] = LB_TERMINAL_ANY};
    lb_strv argv = {0};
    lb_strv_extend(&argv, (char *[]){"mpirun", "--host", list, "-np",
                                     lb_sprintf("%u", self->job->ranks).text, NULL});
    if (self->job->hold == LB_HOLD_START)
        lb_strv_extend(&argv, (char *[]){"--stdin", "none", NULL});
    lb_strv_extend(&argv, self->job->mpirun_argv);
    free(list);
    lb_strv_clear(&hosts);
    set_variables(self);
    self->queued = false;
    return start_child(self, &self->mpirun, &argv, lb_terminal_open(inputs[self->job->hold]));
}

static bool is_batch(char *const *options)
{
    while (options && *options && strcmp(*options, "--batch") != 0)
        options++;
    return options && *options;
}

static bool start_debugger(front_end *self, char *const *options)
{
    lb_strv argv = {0};
    lb_strv_add(&argv, "%s", lb_installed(LB_PRIVATE_DIR "/lambdabed-debugger").text);
    lb_strv_add(&argv, "--socket=%s", lb_scheduler_socket(self->job->cluster).text);
    lb_strv_add(&argv, "--job=%u", self->id);
    if (isatty(STDIN_FILENO))
        lb_strv_add(&argv, "--prompt");
    if (!self->job->existing)
        lb_strv_add(&argv, "--own");
    if (options)
        lb_strv_extend(&argv, options);
    bool prompts = !self->is_post_mortem && !is_batch(options);
    lb_terminal terminal = prompts ? lb_keyboard_open() : lb_terminal_open(LB_TERMINAL_JOB);
    self->has_debugged = true;
    return start_child(self, &self->debugger, &argv, terminal);
}

typedef enum {
    RANKS_RUN,
    RANKS_SIGNALLED, /* They get a grace period. */
    RANKS_KILLED,    /* mpirun is ending by itself, and would crash if it got SIGTERM now. */
} ranks_state;

/* Sets the exit status, unless there is one, and when to signal mpirun and the debugger. */
static void begin_shutdown(front_end *self, int status, ranks_state ranks)
{
    const lb_time waits[] = {0, LB_SHUTDOWN_GRACE, LB_SECOND};
    if (self->own_status == NO_STATUS)
        self->own_status = status;
    if (!self->next_signal || (ranks != RANKS_SIGNALLED && self->next_signal == SIGTERM)) {
        self->next_signal = ranks == RANKS_KILLED ? SIGKILL : SIGTERM;
        self->deadline = lb_now() + waits[ranks];
    }
    self->queued = false;
}

static bool on_held(front_end *self, const lb_gang_held *held)
{
    if (self->next_signal || self->debugger.socket >= 0)
        return true;
    if (held->reason != LB_HOLD_DEADLOCK ||
        (self->job->hold == LB_HOLD_CRASH && !self->has_debugged))
        return start_debugger(self, self->job->debugger);
    lb_log("job %u is deadlocked: every rank waits, and no message is on its way", self->id);
    lb_ranges_print_groups(stderr, held->waits.texts, held->waits.count);
    self->own_status = LB_EXIT_DEADLOCK;
    self->is_post_mortem = true;
    return start_debugger(self, (char *[]){"--post-mortem", NULL});
}

/* After a first Ctrl-C that has reached the ranks, the job goes on unless they exit. */
static void on_end(front_end *self, const char *why, int status, bool signalled)
{
    if (why)
        lb_log("job %u %s", self->id, why);
    if (!signalled || !self->interrupted || why)
        begin_shutdown(self, status, signalled ? RANKS_SIGNALLED : RANKS_KILLED);
}

static bool take_message(front_end *self, const lb_gang_message *message)
{
    lb_debug("'%s' for job %u", lb_gang_op_name(message->op), message->job);
    if (!self->id && message->op == LB_GANG_REFUSED) {
        *self->error = message->refused;
        return false;
    }
    if (!self->id)
        self->id = message->job;
    else if (message->op == LB_GANG_PLACED && self->queued)
        return start_mpirun(self, message->placed.first, message->placed.count);
    else if (message->op == LB_GANG_HELD)
        return on_held(self, &message->held);
    else if (message->op == LB_GANG_END)
        on_end(self, message->end.why, message->end.status, message->end.signalled);
    return true;
}

static bool read_scheduler(front_end *self)
{
    bool ok = true;
    for (lb_gang_message message; ok && self->scheduler; lb_gang_clear(&message)) {
        if (!lb_gang_receive(self->scheduler, 0, &message, &(lb_error){0})) {
            lb_log("job %u has failed: the scheduler has gone. If the cluster is still up, submit "
                   "the job anew",
                   self->id);
            lb_channel_close(self->scheduler);
            self->scheduler = NULL;
            begin_shutdown(self, LB_EXIT_OWN_FAILURE, RANKS_KILLED);
        }
        if (message.op == LB_GANG_NOTHING)
            break;
        ok = take_message(self, &message);
    }
    return ok;
}

static void forward_signal(front_end *self, int number)
{
    if (self->job->existing || (!self->id && lb_signal_ends(number)))
        begin_shutdown(self, LB_EXIT_SIGNAL + number, RANKS_RUN);
    else if (self->id)
        tell(self,
             LB_GANG_MESSAGE(LB_GANG_SIGNAL, self->id, .signal = {number, lb_signal_ends(number)}));
}

/* A job that is only debugged from here is not suspended, as nobody would resume it if this process
 * were killed. */
static void suspend(front_end *self)
{
    bool is_own = self->id && !self->job->existing;
    if (is_own)
        tell(self, LB_GANG_MESSAGE(LB_GANG_SUSPEND, self->id));
    lb_keyboard_release(&self->debugger.terminal);
    lb_signals_suspend();
    if (is_own)
        tell(self, LB_GANG_MESSAGE(LB_GANG_RESUME, self->id));
}

/* The first Ctrl-C is the program's to handle. */
static void on_signal(front_end *self)
{
    lb_signal signal = lb_signals_take(&self->signals);
    if (signal.number == SIGTSTP) {
        suspend(self);
    } else if (signal.number == SIGWINCH) {
        lb_terminal_resize(&self->debugger.terminal);
    } else if (signal.number == SIGINT && self->debugger.socket >= 0 && !self->is_post_mortem) {
        lb_command_signal(self->debugger.socket, SIGINT);
    } else if (lb_signal_ends(signal.number)) {
        self->interrupted = signal.number == SIGINT && signal.from_terminal && !self->interrupted;
        forward_signal(self, signal.number);
    } else if ((signal.number == SIGUSR1 || signal.number == SIGUSR2) && !self->job->existing) {
        forward_signal(self, signal.number);
    }
}

static void on_deadline(front_end *self)
{
    if (!self->next_signal) {
        lb_log("the command was ended after its --timeout of %s",
               lb_format_duration(self->job->timeout).text);
        self->interrupted = false;
        begin_shutdown(self, LB_EXIT_TIMEOUT, RANKS_SIGNALLED);
        forward_signal(self, SIGTERM);
        return;
    }
    lb_command_signal(self->mpirun.socket, self->next_signal);
    lb_command_signal(self->debugger.socket, self->next_signal);
    self->next_signal = SIGKILL;
    self->deadline = lb_now() + LB_SHUTDOWN_GRACE;
}

/* A debugger that has let the job go has no say in the exit status. */
static bool on_debugger_exit(front_end *self)
{
    int status = 0;
    bool ok = lb_command_finish(self->debugger.socket, &status, self->error);
    close_child(&self->debugger);
    if (self->job->existing)
        self->status = status == LB_EXIT_RELEASED ? 0 : status;
    else if (status != LB_EXIT_RELEASED || self->is_post_mortem)
        begin_shutdown(self, status, RANKS_RUN);
    return ok;
}

static bool poll_once(front_end *self, lb_time wake)
{
    lb_terminal *terminal =
        self->debugger.socket >= 0 ? &self->debugger.terminal : &self->mpirun.terminal;
    struct pollfd watched[6] = {{self->scheduler ? lb_channel_fd(self->scheduler) : -1, POLLIN, 0},
                                {self->signals.fd, POLLIN, 0},
                                {self->mpirun.socket, POLLIN, 0},
                                {self->debugger.socket, POLLIN, 0}};
    if (lb_keyboard_resume(terminal) || lb_terminal_is_in_background(terminal))
        wake = MIN(wake, lb_now() + BACKGROUND_POLL_PERIOD);
    lb_terminal_watch(terminal, &watched[4]);
    poll(watched, LB_COUNT(watched), lb_poll_timeout(lb_now(), MIN(wake, self->deadline)));
    if (watched[1].revents)
        on_signal(self);
    else /* After a signal, the terminal may belong to another process group. */
        lb_terminal_move(terminal, &watched[4]);
    bool ok = read_scheduler(self) && (!watched[3].revents || on_debugger_exit(self));
    if (ok && watched[2].revents) {
        ok = lb_command_finish(self->mpirun.socket, &self->status, self->error);
        close_child(&self->mpirun);
    }
    if (lb_now() >= self->deadline)
        on_deadline(self);
    return ok;
}

/* The reply is not awaited here, since it may take any real time and signals must be handled. */
static bool submit(front_end *self)
{
    char *line = lb_strv_join(self->job->program, " ");
    tell(self, LB_GANG_MESSAGE(LB_GANG_SUBMIT, 0,
                               .submit = {self->job->ranks, LB_SHOWN_PATH(line), self->job->hold,
                                          self->job->user.uid}));
    free(line);
    return self->queued = true;
}

/* Waits until the job's end is in the history, from which the report is made. A timeout or a signal
 * cuts that wait short. A daemon's death kills the ranks, so its news may come after mpirun's end.
 */
static void record_end(front_end *self, int *status)
{
    tell(self, LB_GANG_MESSAGE(LB_GANG_ENDED, self->id, .ended.status = *status));
    lb_time deadline = self->next_signal ? lb_now() + LB_SHUTDOWN_GRACE : self->deadline;
    for (bool waits = self->scheduler; waits;) {
        lb_gang_message message;
        waits = lb_gang_receive(self->scheduler, 0, &message, &(lb_error){0}) &&
                message.op != LB_GANG_DONE && message.op != LB_GANG_REFUSED;
        if (message.op == LB_GANG_END && message.end.why && self->own_status == NO_STATUS) {
            lb_log("job %u %s", self->id, message.end.why);
            *status = message.end.status;
        }
        struct pollfd watched[] = {{lb_channel_fd(self->scheduler), POLLIN, 0},
                                   {self->signals.fd, POLLIN, 0}};
        if (waits && message.op == LB_GANG_NOTHING)
            waits = poll(watched, LB_COUNT(watched), lb_poll_timeout(lb_now(), deadline)) > 0 &&
                    !(watched[1].revents && lb_signal_ends(lb_signals_take(&self->signals).number));
        lb_gang_clear(&message);
    }
}

bool lb_front_end_run(const lb_front_end *job, int *status, lb_error *error)
{
    const child none = {-1, lb_terminal_open(LB_TERMINAL_NOTHING)};
    lb_time began = lb_now();
    front_end self = {.job = job,
                      .id = job->existing,
                      .scheduler = lb_scheduler_connect(job->cluster, error),
                      .signals = lb_signals_watch(),
                      .mpirun = none,
                      .debugger = none,
                      .own_status = NO_STATUS,
                      .deadline = job->timeout ? began + job->timeout : LB_NEVER,
                      .error = error};
    lb_signals_watch_suspension(&self.signals);
    bool ok =
        self.scheduler && (job->existing ? start_debugger(&self, job->debugger) : submit(&self));
    lb_progress_line line = {.cluster = job->hold == LB_HOLD_START ? NULL : job->cluster->name};
    while (ok && (self.queued || self.mpirun.socket >= 0 || self.debugger.socket >= 0))
        ok = poll_once(&self, lb_progress_line_update(&line));
    *status = self.own_status == NO_STATUS ? self.status : self.own_status;
    if (ok && self.id && !job->existing)
        record_end(&self, status);
    close_child(&self.mpirun);
    close_child(&self.debugger);
    lb_channel_close(self.scheduler);
    return ok;
}
