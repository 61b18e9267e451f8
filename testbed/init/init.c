#include "testbed/init/init.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/ipc/channel.h"
#include "common/memory.h"
#include "common/process.h"
#include "mpi-plugin/launch/launcher.h"
#include "testbed/cluster/wrappers.h"
#include "testbed/init/daemon_specifications.h"
#include "testbed/init/server.h"
#include "testbed/init/shutdown.h"
#include "testbed/init/spawn.h"
#include "testbed/init/timekeeper.h"
#include "testbed/report/profile.h"

#define ACCEPT_PAUSE (100 * LB_MILLISECOND)
#define NAME_TIMEOUT (30 * LB_SECOND)
#define NAME_PAUSE_MS 50

enum {
    OPEN_FILES = 16384 /* enough for the largest cluster, and few enough to loop over */
};

enum {
    SIGNALS,
    LISTENER,
    DRIVER,
    FIRST_CLIENT
};

typedef struct {
    lb_server server;
    bool claimed;
    int signals;
    int listener;
    lb_time accept_from;
    lb_channel *driver; /* until it has answered */
    lb_error error;
} init;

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
    files.rlim_cur = files.rlim_max < OPEN_FILES ? files.rlim_max : OPEN_FILES;
    setrlimit(RLIMIT_NOFILE, &files);
    return chdir("/") == 0 || system_failure(self, "enter /");
}

static bool watch_signals(init *self)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    signal(SIGPIPE, SIG_IGN);
    self->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    return self->signals >= 0 || system_failure(self, "watch signals");
}

static bool hand_over(init *self, const char *file, mode_t mode, lb_user owner)
{
    lb_path path = lb_state_path(self->server.spec->name, file);
    return (chmod(path.text, mode) == 0 && chown(path.text, owner.uid, owner.gid) == 0) ||
           system_failure(self, lb_path_of("create %s", path.text).text);
}

static bool make_folder(init *self, const char *folder, mode_t mode, lb_user owner)
{
    mkdir(lb_state_path(self->server.spec->name, folder).text, 0700);
    return hand_over(self, folder, mode, owner);
}

static bool fill_state_folder(init *self)
{
    const lb_cluster_spec *spec = self->server.spec;
    const lb_user root = {0};
    lb_error *error = &self->error;
    return make_folder(self, LB_STATE_LOGS, 0755, root) &&
           make_folder(self, LB_STATE_SWITCHES, 0700, root) &&
           (spec->topology->awg.node == LB_NO_NODE ||
            make_folder(self, LB_STATE_BOARDS, 0755, root)) &&
           make_folder(self, LB_STATE_WAITS, 01777, root) &&
           make_folder(self, LB_STATE_PRIVATE, 0755, root) &&
           lb_mount("tmpfs", lb_state_path(spec->name, LB_STATE_PRIVATE).text, "mode=755", error) &&
           make_folder(self, LB_STATE_HOME, 0700, spec->owner) &&
           make_folder(self, LB_STATE_SESSIONS, 01777, root) &&
           lb_file_write(lb_state_path(spec->name, LB_STATE_TOPOLOGY).text, spec->topology->source,
                         spec->topology->source_size, error) &&
           lb_file_write(lb_state_path(spec->name, LB_STATE_JOB_LOG).text, "", 0, error) &&
           hand_over(self, LB_STATE_JOB_LOG, 0600, spec->owner) &&
           lb_file_write(lb_state_path(spec->name, LB_STATE_LAUNCH_LOG).text, "", 0, error) &&
           hand_over(self, LB_STATE_LAUNCH_LOG, 0600, spec->owner) &&
           (!spec->profile || (lb_profile_start(lb_state_path(spec->name, LB_STATE_PROFILE).text,
                                                spec->topology, error) &&
                               hand_over(self, LB_STATE_PROFILE, 0600, spec->owner))) &&
           lb_state_link(spec->name, LB_AGENT_NAME, "bin/lambdabed", error) &&
           lb_wrappers_install(spec->name, error) &&
           lb_launcher_in_use()->prepare_cluster(spec->name, spec->topology, &spec->plan, error);
}

/* The other daemons are on its clock, so it has to be there first. */
static bool start_timekeeper(init *self)
{
    lb_server *server = &self->server;
    return lb_state_link(server->spec->name, LB_CLOCK_LIBRARY, LB_PRIVATE_DIR "/" LB_CLOCK_LIBRARY,
                         &self->error) &&
           lb_state_link(server->spec->name, LB_EXEC_PROGRAM, LB_PRIVATE_DIR "/" LB_EXEC_PROGRAM,
                         &self->error) &&
           (server->timekeeper = lb_timekeeper_add(&server->daemons, server->spec, &self->error)) >=
               0 &&
           lb_timekeeper_ask(server->timekeeper, (lb_keeper_request){LB_KEEPER_STATUS}, NULL, 0,
                             &(lb_keeper_status){0}, &self->error);
}

static bool start_driver(init *self)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return system_failure(self, "make a socket");
    /* Its end stays open here too, so that its death shows as a signal, with the reason. */
    self->driver = lb_channel_adopt(ends[0], "the Mininet driver");
    return lb_add_driver(&self->server.daemons, self->server.spec, ends[1], &self->error);
}

static bool answers(const char *cluster, lb_time deadline)
{
    lb_error ignored;
    lb_fd_message reply = {0};
    int other = lb_state_connect(cluster, LB_STATE_INIT_SOCKET);
    bool answered =
        other >= 0 &&
        lb_fd_message_send(other, json_pack("{ss}", "op", "describe"), NULL, 0, &ignored) &&
        lb_fd_message_receive(other, deadline, &reply, &ignored);
    lb_fd_message_clear(&reply);
    lb_close(&other);
    return answered;
}

/* A cluster whose command has just been killed keeps its name until its processes are gone. */
static bool claim_name(const char *cluster, uid_t owner, lb_error *error)
{
    lb_time deadline = lb_now() + NAME_TIMEOUT;
    bool taken = false;
    while (!lb_state_claim(cluster, owner, &taken, error)) {
        if (!taken || lb_now() >= deadline || answers(cluster, deadline))
            return false;
        poll(NULL, 0, NAME_PAUSE_MS);
    }
    return true;
}

static bool set_up(init *self)
{
    lb_server *server = &self->server;
    const lb_cluster_spec *spec = server->spec;
    lb_error *error = &self->error;
    if (!lb_isolate(error) || !lb_datapath_check(spec->datapath, error))
        return false;
    if (spec->command &&
        (server->clients[0].command = lb_spawn_gated(spec, &server->gate, error)) < 0)
        return false;
    if (!leave_caller(self) || !watch_signals(self) ||
        !claim_name(spec->name, spec->owner.uid, error))
        return false;
    self->claimed = true;
    if (!fill_state_folder(self) || !start_timekeeper(self) ||
        !lb_head_watch_start(&server->head_watch, error) ||
        !lb_namespaces_open(&server->head, getpid(), error))
        return false;
    self->listener = lb_state_listen(spec->name, LB_STATE_INIT_SOCKET,
                                     SOCK_SEQPACKET | SOCK_NONBLOCK, spec->owner.uid, error);
    return self->listener >= 0 && lb_add_controller(&server->daemons, spec, error) &&
           start_driver(self);
}

static bool adopt_nodes(init *self, const json_t *shells)
{
    lb_server *server = &self->server;
    const lb_topology *topology = server->spec->topology;
    server->nodes = lb_calloc(topology->node_count, sizeof *server->nodes);
    for (size_t i = 0; i < topology->node_count; i++) {
        pid_t shell = (pid_t)lb_json_integer(shells, topology->nodes[i].name);
        if (!lb_namespaces_open(&server->nodes[i], shell, &self->error))
            return false;
    }
    server->wires = lb_link_settings_new(topology, server->nodes, server->timekeeper);
    lb_add_events(&server->daemons, server->spec);
    lb_add_switches(&server->daemons, server->spec, server->nodes);
    return lb_timekeeper_attach(server->timekeeper, topology, server->nodes, &self->error) &&
           lb_add_boards(&server->daemons, server->spec, server->nodes, &self->error) &&
           lb_fd_message_send(server->clients[0].fd, json_pack("{sb}", "ok", true), NULL, 0,
                              &self->error);
}

static bool hear_driver(init *self)
{
    json_t *answer = NULL;
    if (!lb_channel_receive(self->driver, 0, &answer, &self->error))
        return false;
    if (!answer)
        return true;
    bool built =
        lb_reply_ok(answer, &self->error) && adopt_nodes(self, json_object_get(answer, "shells"));
    json_decref(answer);
    lb_channel_close(self->driver);
    self->driver = NULL;
    return built;
}

/* A daemon that ends during start-up fails it. Later, it is started again, except
 * for the timekeeper, which takes the clock and every packet with it. */
static bool hear_signals(init *self)
{
    lb_server *server = &self->server;
    struct signalfd_siginfo signal;
    while (read(self->signals, &signal, sizeof signal) > 0)
        if (signal.ssi_signo == SIGTERM)
            server->stop_at = 0;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        const lb_daemon *daemon = lb_daemons_ended(&server->daemons, pid, status, &self->error);
        if (daemon && daemon->is_vital)
            return lb_fail(&self->error,
                           "the cluster has ended, as it cannot go on without its clock: %s",
                           self->error.text);
        if (daemon && !server->ready_since)
            return false;
        lb_server_command_ended(server, pid, status);
    }
    return true;
}

static void accept_client(init *self)
{
    int fd = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0)
        lb_server_add_client(&self->server, fd, 0);
    else /* out of descriptors, most likely: the listener stays readable meanwhile */
        self->accept_from = lb_now() + ACCEPT_PAUSE;
}

static lb_time earlier(lb_time one, lb_time other)
{
    return one < other ? one : other;
}

static bool take_turn(init *self)
{
    lb_server *server = &self->server;
    lb_time now = lb_now();
    bool accepting = now >= self->accept_from;
    lb_time wake = earlier(lb_daemons_tend(&server->daemons, now), server->stop_at);
    size_t count = FIRST_CLIENT + server->client_count;
    struct pollfd *watched = lb_calloc(count, sizeof *watched);
    watched[SIGNALS].fd = self->signals;
    watched[LISTENER].fd = accepting ? self->listener : -1;
    watched[DRIVER].fd = self->driver ? lb_channel_fd(self->driver) : -1;
    for (size_t i = 0; i < count; i++) {
        watched[i].events = POLLIN;
        if (i >= FIRST_CLIENT)
            watched[i].fd = server->clients[i - FIRST_CLIENT].fd;
    }
    poll(watched, count, lb_poll_timeout(now, accepting ? wake : earlier(wake, self->accept_from)));

    bool ok = (!watched[DRIVER].revents || hear_driver(self)) &&
              (!watched[SIGNALS].revents || hear_signals(self));
    for (size_t i = FIRST_CLIENT; i < count && ok; i++)
        if (watched[i].revents)
            lb_server_serve(server, i - FIRST_CLIENT);
    if (watched[LISTENER].revents)
        accept_client(self);
    lb_server_tidy(server);
    free(watched);
    return ok;
}

static void clean_up(const init *self)
{
    /* Once the others are gone, nothing writes to the folder while it is being removed. */
    lb_end_processes(&self->server.daemons);
    if (!self->claimed)
        return;
    umount2(lb_state_path(self->server.spec->name, LB_STATE_PRIVATE).text, MNT_DETACH);
    lb_state_release(self->server.spec->name);
}

void lb_init_main(const lb_cluster_spec *spec, int lifeline)
{
    init self = {
        .server = {.spec = spec, .daemons.cluster = spec->name, .gate = -1, .stop_at = LB_NEVER}};
    lb_server_add_client(&self.server, lifeline, 0);
    bool ok = set_up(&self);
    while (ok && lb_now() < self.server.stop_at)
        ok = take_turn(&self);
    if (!ok && self.server.ready_since && !spec->command)
        lb_state_note_ending(spec->name, spec->owner.uid, self.error.text);
    for (size_t i = 0; i < self.server.client_count && !ok; i++)
        lb_fd_message_send(self.server.clients[i].fd, lb_reply_from_error(&self.error), NULL, 0,
                           &(lb_error){0});
    clean_up(&self);
    _exit(ok ? 0 : LB_EXIT_FAILURE);
}
