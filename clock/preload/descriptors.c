#include "clock/preload/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "clock/preload/timers.h"
#include "clock/preload/waits.h"

#define KNOWN 65536 /* Beyond, a descriptor is looked at anew each time. */
#define FIRST_HIDDEN 896
#define MEMORY_DEVICES 1 /* the major number of /dev/null and its kin */

static struct {
    uint32_t generation;
    lb_descriptor_kind kind;
    int *holder; /* of a hidden one's number */
} known[KNOWN];
static int highest_known;

static bool is_known(int fd)
{
    return fd >= 0 && fd < KNOWN;
}

static lb_descriptor_kind examine(int fd)
{
    struct stat status;
    int family = 0;
    if (lb_syscall(SYS_fstat, fd, &status) < 0)
        return LB_DESCRIPTOR_UNKNOWN;
    if (S_ISSOCK(status.st_mode)) {
        lb_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
        return family == AF_INET ? LB_DESCRIPTOR_NETWORK : LB_DESCRIPTOR_SOCKET;
    }
    if (S_ISFIFO(status.st_mode))
        return LB_DESCRIPTOR_PIPE;
    if (S_ISCHR(status.st_mode))
        return major(status.st_rdev) == MEMORY_DEVICES ? LB_DESCRIPTOR_FILE : LB_DESCRIPTOR_OTHER;
    /* An eventfd and its kin have no type. */
    return status.st_mode & S_IFMT ? LB_DESCRIPTOR_FILE : LB_DESCRIPTOR_OTHER;
}

lb_descriptor_kind lb_descriptor_kind_of(int fd)
{
    lb_descriptor_kind kind = is_known(fd) ? known[fd].kind : LB_DESCRIPTOR_UNKNOWN;
    if (kind == LB_DESCRIPTOR_UNKNOWN && (kind = examine(fd)) && is_known(fd)) {
        known[fd].kind = kind;
        highest_known = MAX(highest_known, fd);
    }
    return kind == LB_DESCRIPTOR_UNKNOWN ? LB_DESCRIPTOR_FILE : kind;
}

bool lb_descriptor_blocks(int fd)
{
    return !(lb_syscall(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK);
}

uint32_t lb_descriptor_generation(int fd)
{
    static _Atomic uint32_t always_new;
    if (!is_known(fd))
        return ++always_new;
    highest_known = MAX(highest_known, fd);
    return known[fd].generation;
}

static bool is_hidden(int fd)
{
    return is_known(fd) && known[fd].kind == LB_DESCRIPTOR_HIDDEN;
}

static void forget(int fd)
{
    if (!is_known(fd) || fd > highest_known)
        return;
    known[fd].generation++;
    known[fd].kind = LB_DESCRIPTOR_UNKNOWN;
}

bool lb_descriptor_hide(int fd, int *holder)
{
    struct rlimit files;
    lb_syscall(SYS_getrlimit, RLIMIT_NOFILE, &files);
    long moved = lb_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, MIN(files.rlim_cur / 2, FIRST_HIDDEN));
    if (fd < 0)
        return false;
    if (moved >= 0) {
        lb_syscall(SYS_close, fd);
        forget(fd);
        fd = (int)moved;
    }
    if (is_known(fd)) {
        known[fd].kind = LB_DESCRIPTOR_HIDDEN;
        known[fd].holder = holder;
        highest_known = MAX(highest_known, fd);
    }
    *holder = fd;
    return true;
}

void lb_descriptor_close_hidden(int *holder)
{
    forget(*holder);
    lb_syscall(SYS_close, *holder);
    *holder = 0;
}

void lb_descriptors_drop_other_threads(void)
{
    for (int fd = 0; fd <= highest_known; fd++)
        if (is_hidden(fd) && fd != lb_process.doorbell && fd != lb_process.watches &&
            fd != lb_process.spool)
            lb_descriptor_close_hidden(&(int){fd});
}

/* Closing a file is seen by nobody. It is forgotten on both sides, as another thread may open a new
 * one under the number at any moment. */
long lb_close_descriptor(int fd)
{
    lb_descriptor_kind kind = lb_descriptor_kind_of(fd);
    if (kind == LB_DESCRIPTOR_HIDDEN)
        return -EBADF;
    if (kind != LB_DESCRIPTOR_FILE) {
        lb_take_turn();
        lb_timers_close_descriptors(fd, fd);
    }
    forget(fd);
    long result = lb_syscall(SYS_close, fd);
    forget(fd);
    return result;
}

long lb_on_close_range(const lb_call *call)
{
    uint32_t first = (uint32_t)call->arguments[0].value;
    uint32_t last = (uint32_t)call->arguments[1].value;
    long flags = call->arguments[2].value;
    if (flags & CLOSE_RANGE_CLOEXEC || first > last)
        return lb_pass_on(call, false);
    lb_take_turn();
    lb_timers_close_descriptors((int)MIN(first, INT32_MAX), (int)MIN(last, INT32_MAX));
    for (uint32_t fd = first; fd <= MIN(last, (uint32_t)highest_known); fd++) {
        if (!is_hidden((int)fd)) {
            forget((int)fd);
            continue;
        }
        long result = first < fd ? lb_syscall(SYS_close_range, first, fd - 1, flags) : 0;
        if (result < 0)
            return result;
        first = fd + 1;
    }
    return first <= last ? lb_syscall(SYS_close_range, first, last, flags) : 0;
}

long lb_on_duplicate(const lb_call *call)
{
    int original = (int)call->arguments[0].value;
    int target = (int)call->arguments[1].value;
    lb_take_turn();
    if ((call->number == SYS_dup2 || call->number == SYS_dup3) && is_hidden(target))
        lb_descriptor_hide(target, known[target].holder);
    long result = lb_pass_on(call, false);
    int copy = (int)result;
    if (result >= 0 && copy != original) {
        lb_timers_close_descriptors(copy, copy);
        lb_timers_copy_descriptor(original, copy);
        forget(copy);
    }
    return result;
}
