#include "testbed/init/init.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/ipc/channel.h"
#include "common/ipc/fd_message.h"
#include "common/ipc/loop.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/cluster/capacity.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/init/server.h"
#include "testbed/init/shutdown.h"
#include "testbed/init/spawn.h"
#include "testbed/init/state_files.h"
#include "testbed/init/timekeeper.h"
#include "testbed/init/tracing.h"
#include "testbed/spread/worker_service.h"

enum {
    OPEN_FILES = 16384 /* enough for most clusters, and few enough to loop over */
};

typedef struct {
    lb_init_state state;
    bool claimed; /* The state folder is this cluster's. */
    lb_ipc_listener *listener;
    struct event *signals, *timer, *driver_readable;
    lb_channel *driver; /* until it has answered */
    bool failed;
    lb_error error;
} init;

typedef struct {
    int *shells; /* a process in each node, in the topology's order; 0 on another machine */
    size_t shell_count;
} driver_reply;

static const lb_record_type driver_reply_type =
    LB_RECORD_TYPE(driver_reply, LB_LIST_FIELD(driver_reply, shells, shell_count));

static bool system_failure(init *self, const char *what)
{
    return lb_fail(&self->error, "cannot %s: %s", what, strerror(errno));
}

/* Lets go of the caller's session, folder and descriptors, so that nothing waits for init. */
static bool leave_caller(init *self)
{
    setsid();
    umask(022);
    prctl(PR_SET_NAME, "lambdabed-init");
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    size_t count = 0;
    int *inherited = lb_inherited_descriptors(&count);
    for (size_t i = 0; i < count; i++)
        if (inherited[i] > STDERR_FILENO || dup2(null, inherited[i]) < 0)
            close(inherited[i]);
    free(inherited);
    lb_close(&null);

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur =
        MIN(files.rlim_max, MAX(OPEN_FILES, lb_cluster_needs(self->state.spec->topology,
                                                             &self->state.spec->machines, true)
                                                .amounts[LB_DESCRIPTORS]));
    setrlimit(RLIMIT_NOFILE, &files);
    return chdir("/") == 0 || system_failure(self, "enter /");
}

/* Leaves the loop before any other callback can overwrite the error. */
static void fail(init *self)
{
    self->failed = true;
    event_base_loopbreak(self->state.base);
}

static bool open_nodes(init *self, const driver_reply *built)
{
    const lb_topology *topology = self->state.spec->topology;
    if (built->shell_count != topology->node_count)
        return lb_fail(&self->error, "the Mininet driver has built %zu nodes instead of %zu",
                       built->shell_count, (size_t)topology->node_count);
    self->state.nodes = lb_calloc(topology->node_count, sizeof *self->state.nodes);
    for (size_t i = 0; i < topology->node_count; i++)
        if (!lb_is_here(&self->state.spec->machines, i))
            self->state.nodes[i] = (lb_namespaces){-1, -1, -1, -1};
        else if (!lb_namespaces_open(&self->state.nodes[i], built->shells[i], &self->error) ||
                 !lb_namespaces_furnish(&self->state.nodes[i], &self->state.head,
                                        topology->nodes[i].name, &self->error))
            return false;
    return true;
}

/* The controller changes the hosts' routes through these. */
static bool publish_namespaces(init *self)
{
    const lb_cluster_spec *spec = self->state.spec;
    lb_path folder = lb_state_path(spec->name, LB_STATE_NAMESPACES);
    bool linked = mkdir(folder.text, 0700) == 0;
    for (uint32_t host = 0; host < spec->topology->host_count && linked; host++)
        linked =
            !lb_is_here(&spec->machines, host) ||
            symlink(lb_path_of("/proc/1/fd/%d", self->state.nodes[host].network).text,
                    lb_path_of("%s/%s", folder.text, spec->topology->nodes[host].name).text) == 0;
    return linked || system_failure(self, "name the hosts' namespaces");
}

static bool add_network_daemons(init *self)
{
    lb_init_state *state = &self->state;
    lb_add_events(&state->supervisor, state->spec);
    lb_add_switches(&state->supervisor, state->spec, state->nodes);
    return publish_namespaces(self) &&
           lb_add_boards(&state->supervisor, state->spec, state->nodes, &self->error);
}

static bool start_network(init *self)
{
    lb_init_state *state = &self->state;
    const lb_cluster_spec *spec = state->spec;
    lb_info("the nodes and links are built");
    state->links = lb_link_settings_new(spec, state->nodes, state->timekeeper);
    return lb_timekeeper_attach(state->timekeeper, spec, state->nodes, &self->error) &&
           (lb_is_worker(&spec->machines) ? lb_worker_service_start(state, &self->error)
                                          : add_network_daemons(self)) &&
           lb_fd_message_send(state->lifeline->fd, json_pack("{sb}", "ok", true), NULL, 0,
                              &self->error);
}

/* Does nothing unless the driver's whole answer has come. */
static bool read_driver(init *self)
{
    json_t *answer = NULL;
    if (self->driver && !lb_channel_receive(self->driver, 0, &answer, &self->error))
        return false;
    if (!answer)
        return true;
    event_del(self->driver_readable);
    lb_channel_close(self->driver);
    self->driver = NULL;
    driver_reply built = {0};
    bool ok = lb_reply_ok(answer, &self->error) &&
              (lb_record_decode(&driver_reply_type, answer, &built, &self->error) ||
               lb_fail(&self->error, "the Mininet driver's answer: %s", self->error.text)) &&
              open_nodes(self, &built) && start_network(self);
    lb_record_clear(&driver_reply_type, &built);
    json_decref(answer);
    return ok;
}

static void on_driver(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    if (!read_driver(context))
        fail(context);
}

/* A daemon that ends during start-up fails it. Later, it is started again, except for the
 * timekeeper, which takes the clock and every packet with it. A worker's ends in good order when
 * the lead lets go of it. */
static bool reap_children(init *self)
{
    lb_init_state *state = &self->state;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        const lb_daemon *daemon =
            lb_supervisor_note_exit(&state->supervisor, pid, status, &self->error);
        if (daemon && daemon->is_vital && status == 0) {
            state->stop_at = 0;
            return true;
        }
        if (daemon && daemon->is_vital)
            return lb_fail(&self->error,
                           "the cluster has ended, as it cannot go on without its clock: %s",
                           self->error.text);
        if (daemon && !state->ready_since)
            return false;
        lb_init_server_command_ended(state, pid, status);
    }
    return true;
}

/* A driver that fails says why and then exits, so its answer is read before its death is. */
static void on_signals(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    init *self = context;
    struct signalfd_siginfo signal;
    while (read(fd, &signal, sizeof signal) > 0)
        if (signal.ssi_signo == SIGTERM)
            self->state.stop_at = 0;
    if (!read_driver(self) || !reap_children(self))
        fail(self);
}

/* The timer only ends a round of the loop. What is due is done between the rounds. */
static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
}

static void on_accepted(void *context, int fd)
{
    lb_init_server_add(context, fd);
}

static struct event *watch(init *self, int fd, event_callback_fn on_readable)
{
    struct event *event = event_new(self->state.base, fd, EV_READ | EV_PERSIST, on_readable, self);
    event_add(event, NULL);
    return event;
}

/* Not with libevent's handlers: a child would run them until it has reset its signals, and so pass
 * a signal that was meant for it on to init. */
static bool watch_signals(init *self)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    signal(SIGPIPE, SIG_IGN);
    int fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        return system_failure(self, "watch signals");
    self->signals = watch(self, fd, on_signals);
    return true;
}

/* The other daemons are on its clock, so it has to answer before they are started. */
static bool start_timekeeper(init *self)
{
    lb_init_state *state = &self->state;
    state->timekeeper = lb_timekeeper_add(&state->supervisor, state->spec, &self->error);
    return state->timekeeper >= 0 &&
           lb_timekeeper_ask(state->timekeeper, (lb_keeper_request){LB_KEEPER_STATUS}, NULL, 0,
                             &(lb_keeper_status){0}, &self->error);
}

static bool start_driver(init *self)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return system_failure(self, "make a socket");
    /* Its end stays open here too, so that its death shows as a signal, with the reason. */
    self->driver = lb_channel_adopt(ends[0], "the Mininet driver");
    self->driver_readable = watch(self, ends[0], on_driver);
    return lb_add_driver(&self->state.supervisor, self->state.spec, ends[1], &self->error);
}

static bool listen_for_clients(init *self)
{
    const lb_cluster_spec *spec = self->state.spec;
    int fd = lb_state_listen(spec->name, LB_STATE_INIT_SOCKET, SOCK_SEQPACKET | SOCK_NONBLOCK,
                             spec->owner.uid, &self->error);
    if (fd >= 0)
        self->listener = lb_ipc_listener_new(self->state.base, fd, on_accepted, &self->state);
    return fd >= 0;
}

static bool set_up(init *self)
{
    lb_init_state *state = &self->state;
    const lb_cluster_spec *spec = state->spec;
    lb_error *error = &self->error;
    if (!lb_isolate(spec->rootless, spec->owner, error) ||
        !lb_datapath_check(spec->datapath, error))
        return false;
    if (spec->command && (state->lifeline->command = lb_spawn_gated(spec, &state->gate, error)) < 0)
        return false;
    if (!leave_caller(self) || !watch_signals(self) || !lb_state_files_claim(spec, error))
        return false;
    self->claimed = true;
    return lb_state_files_create(spec, error) && start_timekeeper(self) &&
           (!spec->trace || lb_tracing_begin(state, error)) &&
           lb_head_watch_start(&state->head_watch, error) &&
           lb_namespaces_open(&state->head, getpid(), error) && listen_for_clients(self) &&
           (lb_is_worker(&spec->machines) || lb_add_controller(&state->supervisor, spec, error)) &&
           start_driver(self);
}

/* Init forks from within the loop. That is safe because no child touches the event base, and all of
 * the base's descriptors are closed on exec. */
static void serve(init *self)
{
    lb_init_state *state = &self->state;
    self->timer = evtimer_new(state->base, on_timer, NULL);
    while (!self->failed && lb_now() < state->stop_at) {
        lb_time next_start = lb_supervisor_start_due(&state->supervisor, lb_now());
        lb_timer_set(self->timer, MIN(next_start, state->stop_at));
        if (event_base_loop(state->base, EVLOOP_ONCE) < 0)
            self->failed = !system_failure(self, "wait for events");
    }
}

void lb_init_main(const lb_cluster_spec *spec, int lifeline)
{
    init self = {.state = {.spec = spec,
                           .base = event_base_new(),
                           .supervisor.cluster = spec->name,
                           .gate = -1,
                           .spool = -1,
                           .stop_at = LB_NEVER}};
    if (!self.state.base) {
        system_failure(&self, "make an event loop");
        lb_give_up(&self.error);
    }
    self.state.lifeline = lb_init_server_add(&self.state, lifeline);
    self.failed = !set_up(&self);
    serve(&self);
    if (self.failed && self.state.ready_since && !spec->command)
        lb_state_note_failure(spec->name, spec->owner.uid, self.error.text);
    if (self.failed)
        lb_init_server_announce_failure(&self.state, &self.error);
    lb_shutdown_processes(&self.state.supervisor);
    if (self.claimed)
        lb_state_files_remove(spec);
    _exit(self.failed ? LB_EXIT_FAILURE : 0);
}
