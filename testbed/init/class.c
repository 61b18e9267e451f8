#include "testbed/init/class.h"

#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/abi/member_logs.h"
#include "common/abi/state_folder.h"
#include "common/access_list.h"
#include "common/membership.h"
#include "common/memory.h"
#include "common/units.h"
#include "scheduler/permit.h"
#include "testbed/init/socket_filter.h"

#define LOOK (R_OK | X_OK)
#define HEAD_SUFFIX 0xfffe /* of 10.1.255.254 */

static const char *const logs[] = {LB_STATE_JOB_LOG, LB_STATE_LAUNCH_LOG};

static bool cannot(const char *action, const char *path, lb_error *error)
{
    return lb_fail(error, "cannot %s %s: %s", action, path, strerror(errno));
}

uid_t lb_class_owner(const lb_cluster_spec *spec)
{
    return spec->is_class ? spec->owner.uid : LB_NO_USER;
}

void lb_class_add_option(const lb_cluster_spec *spec, lb_strv *argv)
{
    if (spec->is_class)
        lb_strv_add(argv, "--class-owner=%u", spec->owner.uid);
}

/* Host n has the address n + 1 on every network. */
bool lb_class_divide_network(const lb_cluster_spec *spec, const lb_namespaces *head,
                             const lb_namespaces *nodes, lb_error *error)
{
    bool divided = lb_socket_filter_attach(head->network, HEAD_SUFFIX, error);
    for (uint32_t host = 0; host < spec->topology->host_count && divided; host++)
        divided = lb_socket_filter_attach(nodes[host].network, (uint16_t)(host + 1), error);
    return divided;
}

static bool keep_to_owner(const lb_cluster_spec *spec, const char *folder, uint16_t rights,
                          lb_error *error)
{
    return lb_folder_admit(lb_state_path(spec->name, folder).text,
                           &(lb_admission){.id = spec->owner.uid, .rights = rights}, 1, error);
}

static bool open_socket(const lb_cluster_spec *spec, const char *file, lb_error *error)
{
    lb_path path = lb_state_path(spec->name, file);
    return (chown(path.text, (uid_t)-1, spec->group) == 0 && chmod(path.text, 0660) == 0) ||
           cannot("give the group", path.text, error);
}

static bool open_sockets(const lb_cluster_spec *spec, lb_error *error)
{
    const char *const sockets[] = {LB_STATE_INIT_SOCKET, LB_STATE_CLOCK_SOCKET,
                                   LB_STATE_CONTROL_SOCKET,
                                   (LB_STATE_GANG "/" LB_SCHEDULER_SOCKET)};
    bool opened = true;
    for (size_t i = 0; i < LB_COUNT(sockets) && opened; i++)
        opened = open_socket(spec, sockets[i], error);
    for (uint32_t host = 0; host < spec->topology->host_count && opened; host++)
        opened = open_socket(
            spec, lb_path_of(LB_STATE_GANG "/%s", spec->topology->nodes[host].name).text, error);
    return opened;
}

/* The cluster's own /proc would otherwise show what the machine's may hide. */
static bool hide_processes(lb_error *error)
{
    return mount(NULL, "/proc", NULL, MS_REMOUNT | MS_NOSUID | MS_NODEV, "hidepid=invisible") ==
               0 ||
           cannot("hide other users' processes in", "/proc", error);
}

bool lb_class_open(const lb_cluster_spec *spec, lb_error *error)
{
    lb_path members = lb_state_path(spec->name, LB_STATE_MEMBERS);
    const lb_admission admitted[] = {{.id = spec->owner.uid, .rights = LOOK},
                                     {.is_group = true, .id = spec->group, .rights = X_OK}};
    return (mkdir(members.text, 0755) == 0 || cannot("create", members.text, error)) &&
           keep_to_owner(spec, LB_STATE_LOGS, LOOK, error) &&
           keep_to_owner(spec, LB_STATE_WAITS, LOOK | W_OK, error) && hide_processes(error) &&
           open_sockets(spec, error) &&
           lb_folder_admit(lb_state_path(spec->name, "").text, admitted, LB_COUNT(admitted), error);
}

static lb_path log_of(const lb_cluster_spec *spec, const char *log, uid_t member)
{
    return lb_member_log(lb_state_path(spec->name, log).text, member);
}

/* The folder stays root's, so the member cannot put a link in a log's place. */
bool lb_class_admit(const lb_cluster_spec *spec, uid_t member, lb_error *error)
{
    lb_path folder = lb_state_path(spec->name, lb_path_of(LB_STATE_MEMBERS "/%u", member).text);
    if (mkdir(folder.text, 0700) < 0)
        return errno == EEXIST || cannot("create", folder.text, error);
    bool made = true;
    for (size_t i = 0; i < LB_COUNT(logs) && made; i++) {
        lb_path path = log_of(spec, logs[i], member);
        made = lb_file_write(path.text, "", 0, error) &&
               (chown(path.text, member, (gid_t)-1) == 0 || cannot("create", path.text, error));
    }
    const lb_admission admitted[] = {{.id = spec->owner.uid, .rights = LOOK},
                                     {.id = member, .rights = LOOK}};
    made = made && lb_folder_admit(folder.text, admitted, LB_COUNT(admitted), error);
    if (!made)
        lb_folder_remove(folder.text);
    return made;
}

/* The job that a command claims to be of, or 0. */
static uint32_t job_of(const lb_init_spawn *request)
{
    const char prefix[] = LB_JOB_VARIABLE "=";
    uint32_t job = 0;
    for (size_t i = 0; i < request->environment_count; i++)
        if (strncmp(request->environment[i], prefix, strlen(prefix)) == 0)
            lb_parse_count(request->environment[i] + strlen(prefix), 1, INT32_MAX, &job,
                           &(lb_error){0});
    return job;
}

bool lb_class_check_spawn(const lb_cluster_spec *spec, uid_t member, const lb_init_spawn *request,
                          lb_error *error)
{
    uint32_t job = job_of(request);
    lb_path folder = lb_state_path(spec->name, LB_STATE_GANG);
    if (!job)
        return lb_refuse_member("run programs outside the scheduler", error);
    if (!lb_permit_allows(folder.text, job, member, NULL))
        return lb_fail(error, "job %u is not yours, or has no hosts; see `lambdabed jobs`", job);
    return strcmp(request->host, LB_HEAD_NAME) == 0 ||
           lb_permit_allows(folder.text, job, member, request->host) ||
           lb_fail(error, "job %u may use only the hosts of its partition", job);
}

bool lb_class_confine(const lb_cluster_spec *spec, uid_t member, lb_error *error)
{
    if (unshare(CLONE_NEWNS | CLONE_NEWIPC) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return cannot("create namespaces for", "a member's command", error);
    for (size_t i = 0; i < LB_COUNT(logs); i++) {
        lb_path shared = lb_state_path(spec->name, logs[i]);
        if (mount(log_of(spec, logs[i], member).text, shared.text, NULL, MS_BIND, NULL) < 0)
            return cannot("mount the member's log on", shared.text, error);
    }
    return lb_mount("tmpfs", "/dev/shm", NULL, error) &&
           lb_mount("tmpfs", lb_state_path(spec->name, LB_STATE_SESSIONS).text, NULL, error) &&
           lb_mount("tmpfs", lb_state_path(spec->name, LB_STATE_WAITS).text, NULL, error);
}

/* With the member's own rights, kill(-1) reaches exactly their processes in this PID namespace, and
 * no fork can outrun it. The member could stop the child, so init waits for that too. */
void lb_class_kill_processes(uid_t member)
{
    assert(getpid() == 1 && member != 0);
    pid_t pid = fork();
    if (pid == 0)
        _exit(setresuid(member, member, member) < 0 || kill(-1, SIGKILL) < 0);
    int status = 0;
    if (pid > 0 && waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status))
        kill(pid, SIGKILL);
}
