#include "common/capabilities.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/files.h"
#include "common/text.h"

typedef struct {
    struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3];
} capabilities;

static bool exchange(long call, capabilities *sets)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    return syscall(call, &header, sets->words) == 0;
}

/* Root in a namespace that an ordinary user made, as by `unshare -r`, cannot change its groups. */
static bool may_set_groups(void)
{
    char *setting = lb_file_text("/proc/self/setgroups", &(lb_error){0});
    bool allowed = !setting || strcmp(setting, "deny\n") != 0;
    free(setting);
    return allowed;
}

bool lb_is_privileged(void)
{
    const unsigned needed = CAP_TO_MASK(CAP_SYS_ADMIN) | CAP_TO_MASK(CAP_SYS_CHROOT) |
                            CAP_TO_MASK(CAP_NET_ADMIN) | CAP_TO_MASK(CAP_NET_RAW);
    capabilities own = {0};
    return geteuid() == 0 && exchange(SYS_capget, &own) &&
           (own.words[0].effective & needed) == needed && may_set_groups();
}

static bool write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && lb_write_all(fd, text, strlen(text));
    int cause = errno;
    lb_close(&fd);
    errno = cause;
    return written;
}

bool lb_map_user(lb_user user)
{
    return write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", lb_sprintf("%u %u 1", user.uid, user.uid).text) &&
           write_setting("/proc/self/gid_map", lb_sprintf("%u %u 1", user.gid, user.gid).text);
}

bool lb_capabilities_pass_on(void)
{
    capabilities own = {0};
    if (!exchange(SYS_capget, &own))
        return false;
    for (size_t i = 0; i < _LINUX_CAPABILITY_U32S_3; i++)
        own.words[i].inheritable = own.words[i].permitted;
    bool passed = exchange(SYS_capset, &own);
    for (unsigned one = 0; one < 32 * _LINUX_CAPABILITY_U32S_3 && passed; one++)
        if (own.words[CAP_TO_INDEX(one)].permitted & CAP_TO_MASK(one))
            passed = prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, one, 0, 0) == 0;
    return passed;
}

bool lb_capabilities_drop(void)
{
    return exchange(SYS_capset, &(capabilities){0});
}
