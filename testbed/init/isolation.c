#include "testbed/init/isolation.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/capabilities.h"
#include "common/files.h"
#include "testbed/init/init.h"
#include "testbed/init/restrictions.h"

#define MOUNT_FLAGS (MS_NOSUID | MS_NODEV)

static bool cannot(const char *what, lb_error *error)
{
    return lb_fail(error, "cannot %s: %s", what, strerror(errno));
}

bool lb_is_rootless(lb_user owner)
{
    return owner.uid == geteuid() && !lb_is_privileged();
}

/* Not with unshare and fork: the caller could never leave the user namespace again. */
pid_t lb_fork_isolated(bool rootless, lb_error *error)
{
    long flags = CLONE_NEWPID | (rootless ? CLONE_NEWUSER : 0) | SIGCHLD;
    pid_t pid = (pid_t)syscall(SYS_clone, flags, NULL, NULL, NULL, NULL);
    if (pid < 0)
        lb_restricted(LB_STEP_CREATE, rootless,
                      rootless ? "create a user namespace" : "create a PID namespace", error);
    return pid;
}

bool lb_mount(const char *type, const char *path, const char *options, lb_error *error)
{
    return mount(type, path, type, MOUNT_FLAGS, options) == 0 ||
           lb_fail(error, "cannot mount %s on %s: %s", type, path, strerror(errno));
}

/* Where /sys is read-only, as in a container, a user namespace gets no other. */
static bool mount_sysfs(void)
{
    return mount("sysfs", "/sys", "sysfs", MOUNT_FLAGS, NULL) == 0 ||
           mount("sysfs", "/sys", "sysfs", MOUNT_FLAGS | MS_RDONLY, NULL) == 0;
}

bool lb_isolate(bool rootless, lb_user owner, lb_error *error)
{
    if (rootless && !(lb_map_user(owner) && lb_capabilities_pass_on()))
        return lb_restricted(owner.uid ? LB_STEP_USE : LB_STEP_MAP_ROOT, rootless,
                             "set up a user namespace", error);
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC) < 0)
        return lb_restricted(errno == ENOSPC ? LB_STEP_CREATE : LB_STEP_USE, rootless,
                             "create namespaces", error);
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return lb_restricted(LB_STEP_USE, rootless, "make mounts private", error);
    if (sethostname(LB_HEAD_NAME, strlen(LB_HEAD_NAME)) < 0)
        return lb_restricted(LB_STEP_USE, rootless, "set the host name", error);
    if (mount("proc", "/proc", "proc", MOUNT_FLAGS, NULL) < 0)
        return lb_restricted(LB_STEP_REVEAL, rootless, "mount /proc", error);
    if (!mount_sysfs())
        return lb_restricted(LB_STEP_REVEAL, rootless, "mount /sys", error);
    return lb_mount("tmpfs", "/dev/shm", NULL, error);
}

static bool open_one(int *fd, pid_t pid, const char *kind, lb_error *error)
{
    *fd = open(lb_path_of("/proc/%d/ns/%s", pid, kind).text, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || cannot("hold a node's namespaces", error);
}

bool lb_namespaces_open(lb_namespaces *namespaces, pid_t pid, lb_error *error)
{
    return open_one(&namespaces->network, pid, "net", error) &&
           open_one(&namespaces->mounts, pid, "mnt", error) &&
           open_one(&namespaces->hostname, pid, "uts", error) &&
           open_one(&namespaces->ipc, pid, "ipc", error);
}

bool lb_namespaces_enter(const lb_namespaces *namespaces, lb_error *error)
{
    return (setns(namespaces->network, CLONE_NEWNET) == 0 &&
            setns(namespaces->hostname, CLONE_NEWUTS) == 0 &&
            setns(namespaces->ipc, CLONE_NEWIPC) == 0 &&
            setns(namespaces->mounts, CLONE_NEWNS) == 0) ||
           cannot("enter a node's namespaces", error);
}

bool lb_namespaces_furnish(const lb_namespaces *node, const lb_namespaces *head, const char *name,
                           lb_error *error)
{
    return lb_namespaces_enter(node, error) &&
           (sethostname(name, strlen(name)) == 0 || cannot("set a node's host name", error)) &&
           (mount_sysfs() || cannot("mount a node's /sys", error)) &&
           lb_namespaces_enter(head, error);
}
