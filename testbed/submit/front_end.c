#include "testbed/submit/front_end.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/abi/request_page.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/suggest.h"
#include "common/units.h"
#include "scheduler/rank/hold.h"
#include "testbed/cluster/command.h"
#include "testbed/cluster/progress.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/submit/scheduler_client.h"

#define BACKGROUND_PAUSE (200 * LB_MILLISECOND)
#define NO_STATUS (-1)

/* A command on the head node. */
typedef struct {
    int socket; /* -1 unless it runs */
    lb_terminal relay;
} child;

typedef struct {
    const lb_front_end *job;
    uint32_t id;           /* 0 until the scheduler has answered */
    lb_channel *scheduler; /* NULL once it has gone */
    lb_signals signals;
    child mpirun, debugger;
    bool queued;
    bool has_debugged;
    bool dooms;       /* the job ends with its debugger */
    bool interrupted; /* by Ctrl-C */
    int status;       /* mpirun's */
    int own_status;   /* which takes its place */
    int next_signal;  /* for both commands, at the deadline; 0 until they are to end */
    lb_time deadline;
    lb_error *error;
} front_end;

static void tell(front_end *self, json_t *message)
{
    if (self->scheduler) /* Its end shows when the channel is read. */
        lb_channel_send(self->scheduler, message, &(lb_error){0});
    json_decref(message);
}

/* Releases the words. */
static bool start(front_end *self, child *fresh, lb_strv *argv, lb_terminal_kind input)
{
    fresh->socket = lb_state_connect(self->job->cluster->name, LB_STATE_INIT_SOCKET);
    fresh->relay = lb_terminal_open(input);
    bool started = lb_command_start(fresh->socket, LB_HEAD_NAME, argv->items, self->job->user,
                                    &fresh->relay, self->error);
    lb_strv_clear(argv);
    return started;
}

static void forget(child *gone)
{
    lb_close(&gone->socket);
    lb_terminal_close(&gone->relay);
}

/* On its way to killing ranks, Open MPI would resume them for a second, in any job's turn. */
static void set_variables(const front_end *self)
{
    const char *cluster = self->job->cluster->name;
    setenv(LB_JOB_VARIABLE, lb_path_of("%u", self->id).text, true);
    setenv(LB_DAEMONS_VARIABLE, lb_state_path(cluster, LB_STATE_GANG).text, true);
    if (self->job->hold)
        setenv(LB_HOLD_VARIABLE, lb_state_path(cluster, LB_HOLD_LIBRARY).text, true);
    setenv("OMPI_MCA_orte_fork_agent", lb_state_path(cluster, LB_RANK_PROGRAM).text, true);
    setenv("OMPI_MCA_orte_default_hostfile", "none", true);
    setenv("OMPI_MCA_rmaps_base_mapping_policy", "slot", false);
    setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", true);
}

static bool start_mpirun(front_end *self, const json_t *placed)
{
    const lb_topology *topology = self->job->cluster->topology;
    lb_strv hosts = {0};
    for (long long i = 0; i < lb_json_integer(placed, "count"); i++)
        lb_strv_add(&hosts, "%s:%u", topology->nodes[lb_json_integer(placed, "first") + i].name,
                    topology->slots);
    char *list = lb_strv_join(hosts.items, ",");
    /* The input may have to go to a debugger later, so then mpirun must not take it itself. */
    const lb_terminal_kind inputs[] = {[LB_HOLD_NONE] = LB_TERMINAL_JOB,
                                       [LB_HOLD_START] = LB_TERMINAL_NOTHING,
                                       [LB_HOLD_CRASH] = LB_TERMINAL_ANY};
    lb_strv argv = {0};
    lb_strv_extend(&argv, (char *[]){"mpirun", "--host", list, "-np",
                                     lb_path_of("%u", self->job->ranks).text, NULL});
    if (self->job->hold == LB_HOLD_START)
        lb_strv_extend(&argv, (char *[]){"--stdin", "none", NULL});
    lb_strv_extend(&argv, self->job->words);
    free(list);
    lb_strv_clear(&hosts);
    set_variables(self);
    self->queued = false;
    return start(self, &self->mpirun, &argv, inputs[self->job->hold]);
}

static bool start_debugger(front_end *self, char *const *options)
{
    lb_strv argv = {0};
    lb_strv_extend(&argv, (char *[]){lb_installed(LB_PRIVATE_DIR "/lambdabed-debugger").text,
                                     lb_scheduler_socket(self->job->cluster).text,
                                     lb_path_of("%u", self->id).text, NULL});
    if (isatty(STDIN_FILENO))
        lb_strv_add(&argv, "--prompt");
    if (!self->job->existing)
        lb_strv_add(&argv, "--own");
    if (options)
        lb_strv_extend(&argv, options);
    self->has_debugged = true;
    return start(self, &self->debugger, &argv, LB_TERMINAL_JOB);
}

typedef enum {
    RANKS_RUN,
    RANKS_SIGNALLED, /* They have some time. */
    RANKS_KILLED,    /* mpirun is ending by itself, and would crash if it were told to as well */
} fate;

static void end(front_end *self, int status, fate ranks)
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

static bool hear_of_hold(front_end *self, const json_t *held)
{
    if (self->next_signal || self->debugger.socket >= 0)
        return true;
    if (lb_json_integer(held, "hold") != LB_HOLD_DEADLOCK ||
        (self->job->hold == LB_HOLD_CRASH && !self->has_debugged))
        return start_debugger(self, self->job->debugger);
    lb_log("job %u is deadlocked: every rank waits, and no message is on its way", self->id);
    lb_waits_print(stderr, json_object_get(held, "waits"));
    self->own_status = LB_EXIT_DEADLOCK;
    self->dooms = true;
    return start_debugger(self, (char *[]){"--post-mortem", NULL});
}

static bool hear_scheduler(front_end *self)
{
    bool ok = true;
    for (json_t *message = NULL; ok && self->scheduler; json_decref(message)) {
        if (!lb_channel_receive(self->scheduler, 0, &message, &(lb_error){0})) {
            lb_log("job %u has failed: the scheduler has gone. If the cluster is still up, submit "
                   "the job anew",
                   self->id);
            lb_channel_close(self->scheduler);
            self->scheduler = NULL;
            end(self, LB_EXIT_OWN_FAILURE, RANKS_KILLED);
        }
        if (!message)
            break;
        const char *op = lb_json_text(message, "op");
        if (!self->id) {
            ok = lb_reply_ok(message, self->error);
            self->id = (uint32_t)lb_json_integer(message, "job");
        } else if (strcmp(op, "placed") == 0 && self->queued) {
            ok = start_mpirun(self, message);
        } else if (strcmp(op, "held") == 0) {
            ok = hear_of_hold(self, message);
        } else if (strcmp(op, "end") == 0) {
            if (*lb_json_text(message, "why"))
                lb_log("job %u %s", self->id, lb_json_text(message, "why"));
            bool signalled = json_is_true(json_object_get(message, "signalled"));
            if (!signalled || !self->interrupted || *lb_json_text(message, "why"))
                end(self, (int)lb_json_integer(message, "status"),
                    signalled ? RANKS_SIGNALLED : RANKS_KILLED);
        }
    }
    return ok;
}

static void pass_on(front_end *self, int number)
{
    if (self->job->existing || (!self->id && lb_signal_ends(number)))
        end(self, LB_EXIT_SIGNAL + number, RANKS_RUN);
    else if (self->id)
        tell(self, lb_gang_with(lb_gang_message("signal", self->id), "{si sb}", "number", number,
                                "ends", lb_signal_ends(number)));
}

/* Another's job is left alone, as nobody would resume it if this process were killed. */
static void suspend(front_end *self)
{
    bool is_own = self->id && !self->job->existing;
    if (is_own)
        tell(self, lb_gang_message("suspend", self->id));
    lb_signals_suspend();
    if (is_own)
        tell(self, lb_gang_message("resume", self->id));
}

/* The first Ctrl-C is the program's to handle. */
static void hear_signal(front_end *self)
{
    lb_signal signal = lb_signals_take(&self->signals);
    if (signal.number == SIGTSTP) {
        suspend(self);
    } else if (signal.number == SIGINT && self->debugger.socket >= 0 && !self->dooms) {
        lb_command_signal(self->debugger.socket, SIGINT);
    } else if (lb_signal_ends(signal.number)) {
        self->interrupted = signal.number == SIGINT && signal.from_terminal && !self->interrupted;
        pass_on(self, signal.number);
    } else if ((signal.number == SIGUSR1 || signal.number == SIGUSR2) && !self->job->existing) {
        pass_on(self, signal.number);
    }
}

static void pass_deadline(front_end *self)
{
    if (!self->next_signal) {
        lb_log("the command was ended after its --timeout of %s",
               lb_format_duration(self->job->timeout).text);
        self->interrupted = false;
        end(self, LB_EXIT_TIMEOUT, RANKS_SIGNALLED);
        pass_on(self, SIGTERM);
        return;
    }
    lb_command_signal(self->mpirun.socket, self->next_signal);
    lb_command_signal(self->debugger.socket, self->next_signal);
    self->next_signal = SIGKILL;
    self->deadline = lb_now() + LB_SHUTDOWN_GRACE;
}

/* A debugger that has let the job go has no say in the exit status. */
static bool hear_debugger(front_end *self)
{
    int status = 0;
    bool heard = lb_command_finish(self->debugger.socket, &status, self->error);
    forget(&self->debugger);
    if (self->job->existing)
        self->status = status == LB_EXIT_RELEASED ? 0 : status;
    else if (status != LB_EXIT_RELEASED || self->dooms)
        end(self, status, RANKS_RUN);
    return heard;
}

static bool take_turn(front_end *self, lb_time wake)
{
    lb_terminal *relay = self->debugger.socket >= 0 ? &self->debugger.relay : &self->mpirun.relay;
    struct pollfd watched[6] = {{self->scheduler ? lb_channel_fd(self->scheduler) : -1, POLLIN, 0},
                                {self->signals.fd, POLLIN, 0},
                                {self->mpirun.socket, POLLIN, 0},
                                {self->debugger.socket, POLLIN, 0}};
    lb_terminal_watch(relay, &watched[4]);
    if (lb_terminal_is_in_background(relay))
        wake = MIN(wake, lb_now() + BACKGROUND_PAUSE);
    poll(watched, LB_COUNT(watched), lb_poll_timeout(lb_now(), MIN(wake, self->deadline)));
    if (watched[1].revents)
        hear_signal(self);
    else /* The terminal may be another's by now. */
        lb_terminal_move(relay, &watched[4]);
    bool ok = hear_scheduler(self) && (!watched[3].revents || hear_debugger(self));
    if (ok && watched[2].revents) {
        ok = lb_command_finish(self->mpirun.socket, &self->status, self->error);
        forget(&self->mpirun);
    }
    if (lb_now() >= self->deadline)
        pass_deadline(self);
    return ok;
}

/* The scheduler is on the cluster's clock, so its answers may take any real time. */
static bool submit(front_end *self)
{
    char *line = lb_strv_join(self->job->program, " ");
    tell(self, json_pack("{ss sI ss si}", "op", "submit", "ranks", (json_int_t)self->job->ranks,
                         "command", LB_SHOWN_PATH(line), "hold", self->job->hold));
    free(line);
    return self->queued = true;
}

/* The reply tells that the job's end is in the history. A user who wants an end does not wait. */
static void record_end(front_end *self, int status)
{
    tell(self, lb_gang_with(lb_gang_message("ended", self->id), "{si}", "status", status));
    lb_time deadline = self->next_signal ? lb_now() + LB_SHUTDOWN_GRACE : self->deadline;
    for (bool waits = self->scheduler; waits;) {
        json_t *message = NULL;
        waits = lb_channel_receive(self->scheduler, 0, &message, &(lb_error){0}) &&
                !json_object_get(message, "ok");
        struct pollfd watched[] = {{lb_channel_fd(self->scheduler), POLLIN, 0},
                                   {self->signals.fd, POLLIN, 0}};
        if (waits && !message)
            waits = poll(watched, LB_COUNT(watched), lb_poll_timeout(lb_now(), deadline)) > 0 &&
                    !(watched[1].revents && lb_signal_ends(lb_signals_take(&self->signals).number));
        json_decref(message);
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
        ok = take_turn(&self, lb_progress_line_tend(&line));
    *status = self.own_status == NO_STATUS ? self.status : self.own_status;
    if (ok && self.id && !job->existing)
        record_end(&self, *status);
    forget(&self.mpirun);
    forget(&self.debugger);
    lb_channel_close(self.scheduler);
    return ok;
}
