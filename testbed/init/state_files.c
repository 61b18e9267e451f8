#include "testbed/init/state_files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/abi/virtual_time.h"
#include "common/ipc/fd_message.h"
#include "mpi-plugin/launch/launcher.h"
#include "testbed/cluster/wrappers.h"
#include "testbed/init/protocol.h"
#include "testbed/init/spawn.h"
#include "testbed/report/profile.h"

#define NAME_TIMEOUT (30 * LB_SECOND)
#define NAME_PAUSE_MS 50
/* Anyone who can enter the state folder may add files to such a folder, and remove only their own.
 */
#define SHARED_MODE 01777

static bool init_answers(const char *cluster, lb_time deadline)
{
    lb_error ignored;
    lb_fd_message reply = {0};
    int other = lb_state_connect(cluster, LB_STATE_INIT_SOCKET);
    bool answered =
        other >= 0 &&
        lb_init_send(other, &(lb_init_request){.operation = LB_INIT_DESCRIBE}, &ignored) &&
        lb_fd_message_receive(other, deadline, &reply, &ignored);
    lb_fd_message_clear(&reply);
    lb_close(&other);
    return answered;
}

/* A cluster whose command has just been killed keeps its name until its processes are gone. */
bool lb_state_files_claim(const lb_cluster_spec *spec, lb_error *error)
{
    lb_time deadline = lb_now() + NAME_TIMEOUT;
    bool taken = false;
    while (!lb_state_claim(spec->name, spec->owner.uid, &taken, error)) {
        if (!taken || lb_now() >= deadline || init_answers(spec->name, deadline))
            return false;
        poll(NULL, 0, NAME_PAUSE_MS);
    }
    return true;
}

static bool set_rights(const char *path, mode_t mode, lb_user owner, lb_error *error)
{
    return (chmod(path, mode) == 0 && chown(path, owner.uid, owner.gid) == 0) ||
           lb_fail(error, "cannot create %s: %s", path, strerror(errno));
}

static bool make_folder(const char *cluster, const char *folder, mode_t mode, lb_user owner,
                        lb_error *error)
{
    lb_path path = lb_state_path(cluster, folder);
    mkdir(path.text, 0700);
    return set_rights(path.text, mode, owner, error);
}

static bool make_folders(const lb_cluster_spec *spec, lb_error *error)
{
    const char *cluster = spec->name;
    const lb_user init = {geteuid(), getegid()};
    return make_folder(cluster, LB_STATE_LOGS, 0755, init, error) &&
           make_folder(cluster, LB_STATE_SWITCHES, 0700, init, error) &&
           (spec->topology->awg.node == LB_NO_NODE ||
            make_folder(cluster, LB_STATE_BOARDS, 0755, init, error)) &&
           make_folder(cluster, LB_STATE_PYTHON, 0755, init, error) &&
           make_folder(cluster, LB_STATE_WAITS, SHARED_MODE, init, error) &&
           make_folder(cluster, LB_STATE_PRIVATE, 0755, init, error) &&
           lb_mount("tmpfs", lb_state_path(cluster, LB_STATE_PRIVATE).text, "mode=755", error) &&
           make_folder(cluster, LB_STATE_HOME, 0700, spec->owner, error) &&
           make_folder(cluster, LB_STATE_SESSIONS, SHARED_MODE, init, error);
}

/* It is closed on exec, so that no user's command can inherit it. */
static bool open_own_log(const char *cluster, lb_error *error)
{
    lb_path path = lb_state_path(cluster, LB_STATE_LOGS "/init.log");
    int log = open(path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    bool opened = (log >= 0 && dup3(log, STDERR_FILENO, O_CLOEXEC) >= 0) ||
                  lb_fail(error, "cannot create %s: %s", path.text, strerror(errno));
    lb_close(&log);
    return opened;
}

static bool make_users_log(const lb_cluster_spec *spec, const char *file, lb_error *error)
{
    lb_path path = lb_state_path(spec->name, file);
    return lb_file_write(path.text, "", 0, error) &&
           set_rights(path.text, 0600, spec->owner, error);
}

static bool make_profile(const lb_cluster_spec *spec, lb_error *error)
{
    lb_path path = lb_state_path(spec->name, LB_STATE_PROFILE);
    return lb_profile_start(path.text, spec->topology, error) &&
           set_rights(path.text, 0600, spec->owner, error);
}

static bool link_programs(const char *cluster, lb_error *error)
{
    return lb_state_link(cluster, LB_AGENT_NAME, "bin/lambdabed", error) &&
           lb_state_link(cluster, LB_CLOCK_LIBRARY, LB_PRIVATE_DIR "/" LB_CLOCK_LIBRARY, error) &&
           lb_state_link(cluster, LB_EXEC_PROGRAM, LB_PRIVATE_DIR "/" LB_EXEC_PROGRAM, error) &&
           lb_state_link(cluster, LB_STATE_PYTHON "/lambdabed", LB_PYTHON_PACKAGE, error) &&
           lb_wrappers_install(cluster, error);
}

bool lb_state_files_create(const lb_cluster_spec *spec, lb_error *error)
{
    const lb_topology *topology = spec->topology;
    return make_folders(spec, error) && open_own_log(spec->name, error) &&
           lb_file_write(lb_state_path(spec->name, LB_STATE_TOPOLOGY).text, topology->source,
                         topology->source_size, error) &&
           (!spec->machines.count ||
            lb_file_replace_json(lb_state_path(spec->name, LB_STATE_MACHINES).text,
                                 lb_record_encode(&lb_machines_type, &spec->machines),
                                 "the machines", error)) &&
           make_users_log(spec, LB_STATE_JOB_LOG, error) &&
           make_users_log(spec, LB_STATE_LAUNCH_LOG, error) &&
           (!spec->planner.channel || make_users_log(spec, LB_STATE_PLANNER_LOG, error)) &&
           (!spec->profile || make_profile(spec, error)) && link_programs(spec->name, error) &&
           lb_launchers_prepare_cluster(spec->name, topology, &spec->plan, error);
}

void lb_state_files_remove(const lb_cluster_spec *spec)
{
    umount2(lb_state_path(spec->name, LB_STATE_PRIVATE).text, MNT_DETACH);
    lb_state_release(spec->name);
}
