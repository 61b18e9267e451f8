#include "testbed/init/isolation.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "testbed/init/init.h"

static bool not_allowed(const char *what, lb_error *error)
{
    return lb_fail(error, "cannot %s: %s%s", what, strerror(errno),
                   errno == EPERM || errno == EACCES
                       ? "; a container needs the capabilities SYS_ADMIN and NET_ADMIN, and no "
                         "AppArmor profile"
                       : "");
}

pid_t lb_fork_isolated(lb_error *error)
{
    int own = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC);
    pid_t pid = own >= 0 && unshare(CLONE_NEWPID) == 0 ? fork() : -1;
    if (pid < 0)
        not_allowed("create a PID namespace", error);
    if (pid != 0)
        setns(own, CLONE_NEWPID); /* or our later children would be born in the new one */
    lb_close(&own);
    return pid;
}

bool lb_mount(const char *type, const char *path, const char *options, lb_error *error)
{
    char *what = lb_format("mount %s on %s", type, path);
    bool mounted =
        mount(type, path, type, MS_NOSUID | MS_NODEV, options) == 0 || not_allowed(what, error);
    free(what);
    return mounted;
}

bool lb_isolate(lb_error *error)
{
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC) < 0)
        return not_allowed("create namespaces", error);
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return not_allowed("make mounts private", error);
    if (sethostname(LB_HEAD_NAME, strlen(LB_HEAD_NAME)) < 0)
        return not_allowed("set the host name", error);
    return lb_mount("proc", "/proc", NULL, error) && lb_mount("sysfs", "/sys", NULL, error) &&
           lb_mount("tmpfs", "/dev/shm", NULL, error);
}

static bool open_one(int *fd, pid_t pid, const char *kind, lb_error *error)
{
    *fd = open(lb_path_of("/proc/%d/ns/%s", pid, kind).text, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || not_allowed("hold a node's namespaces", error);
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
           not_allowed("enter a node's namespaces", error);
}
