#include "testbed/init/restrictions.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "common/files.h"
#include "common/memory.h"

#define OR_SUDO ", or use sudo"

static bool setting_is(const char *name, const char *value)
{
    char *text = lb_file_text(lb_path_of("/proc/sys/%s", name).text, &(lb_error){0});
    bool same = text && strcmp(strsep(&(char *){text}, "\n"), value) == 0;
    free(text);
    return same;
}

static const char *cure_of_limit(bool rootless)
{
    if (rootless && setting_is("user/max_user_namespaces", "0"))
        return "user namespaces are turned off, so have root run `sysctl -w "
               "user.max_user_namespaces=10000`" OR_SUDO;
    return "a limit on namespaces is reached, so end other clusters, or have root raise the limits "
           "that `sysctl user` shows";
}

static const char *cure_for_user(lb_isolation_step step)
{
    if (step == LB_STEP_REVEAL)
        return "parts of /proc or /sys are hidden, so give the container `--security-opt "
               "systempaths=unconfined` (Docker) or `--security-opt unmask=ALL` (Podman)";
    if (step == LB_STEP_MAP_ROOT)
        return "root needs the capability SETFCAP for that, so give it to the container, or work "
               "as an ordinary user";
    if (step == LB_STEP_CREATE && setting_is("kernel/unprivileged_userns_clone", "0"))
        return "user namespaces are for root only, so have root run `sysctl -w "
               "kernel.unprivileged_userns_clone=1`" OR_SUDO;
    /* Docker's filter refuses the namespace, and Podman's what is done in it. */
    bool has_apparmor = setting_is("kernel/apparmor_restrict_unprivileged_userns", "1");
    if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER && (step == LB_STEP_CREATE || !has_apparmor))
        return "a seccomp filter is in force, so give the container `--security-opt "
               "seccomp=unconfined`, or take RestrictNamespaces out of the systemd unit";
    if (has_apparmor)
        return "AppArmor restricts user namespaces, so have root add the profile in the manual's "
               "rootless.md or run `sysctl -w "
               "kernel.apparmor_restrict_unprivileged_userns=0`" OR_SUDO
               " (a container needs `--security-opt apparmor=unconfined`)";
    if (step == LB_STEP_CREATE)
        return "a chroot or a security module forbids user namespaces, so work outside it" OR_SUDO;
    return "a security module forbids it, so give the container `--security-opt "
           "apparmor=unconfined` or `label=disable`" OR_SUDO;
}

static const char *cure_of(lb_isolation_step step, bool rootless, int cause)
{
    if (step == LB_STEP_CREATE && (cause == ENOSPC || cause == EUSERS))
        return cure_of_limit(rootless);
    if (step == LB_STEP_CREATE && cause == EINVAL && rootless)
        return "use a kernel with CONFIG_USER_NS" OR_SUDO;
    if (cause != EPERM && cause != EACCES)
        return NULL;
    return rootless ? cure_for_user(step)
                    : "a container needs the capabilities SYS_ADMIN, SYS_CHROOT, NET_ADMIN and "
                      "NET_RAW for sudo, and no AppArmor profile";
}

bool lb_restricted(lb_isolation_step step, bool rootless, const char *what, lb_error *error)
{
    int cause = errno;
    const char *cure = cure_of(step, rootless, cause);
    return lb_fail(error, "cannot %s: %s%s%s", what, strerror(cause), cure ? "; " : "",
                   cure ? cure : "");
}
