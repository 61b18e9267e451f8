#include "clock/preload/fast_wrappers.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "clock/preload/dispatch.h"
#include "clock/preload/turns.h"

// clang-format off
#define FAST_WRAPPERS(X)                                                                           \
    X(ssize_t, read, SYS_read, (int a, void *b, size_t c), (a, b, c), a, b, c, 0, 0)               \
    X(ssize_t, write, SYS_write, (int a, const void *b, size_t c), (a, b, c), a, b, c, 0, 0)       \
    X(ssize_t, readv, SYS_readv, (int a, const struct iovec *b, int c), (a, b, c), a, b, c, 0, 0)  \
    X(ssize_t, writev, SYS_writev, (int a, const struct iovec *b, int c), (a, b, c),               \
      a, b, c, 0, 0)                                                                               \
    X(ssize_t, recv, SYS_recvfrom, (int a, void *b, size_t c, int d), (a, b, c, d), a, b, c, d, 0) \
    X(ssize_t, sendmsg, SYS_sendmsg, (int a, const struct msghdr *b, int c), (a, b, c),            \
      a, b, c, 0, 0)                                                                               \
    X(int, poll, SYS_poll, (struct pollfd *a, nfds_t b, int c), (a, b, c), a, b, c, 0, 0)          \
    X(int, epoll_wait, SYS_epoll_wait, (int a, struct epoll_event *b, int c, int d), (a, b, c, d), \
      a, b, c, d, 0)                                                                               \
    X(int, epoll_ctl, SYS_epoll_ctl, (int a, int b, int c, struct epoll_event *d), (a, b, c, d),   \
      a, b, c, d, 0)                                                                               \
    X(int, setsockopt, SYS_setsockopt, (int a, int b, int c, const void *d, socklen_t e),          \
      (a, b, c, d, e), a, b, c, d, e)                                                              \
    X(int, getsockopt, SYS_getsockopt, (int a, int b, int c, void *d, socklen_t *e),               \
      (a, b, c, d, e), a, b, c, d, e)                                                              \
    X(int, close, SYS_close, (int a), (a), a, 0, 0, 0, 0)
// clang-format on

static bool enter_directly(void)
{
    return (lb_is_in_library() || lb_process.role != LB_ROLE_PROGRAM) && !lb_self.lent &&
           lb_enter(0);
}

static long dispatch_directly(const lb_call *call)
{
    long result = lb_dispatch(call);
    lb_leave();
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : result;
}

#define DEFINE(type, name, number, parameters, passed, a, b, c, d, e)                              \
    static __typeof__(name) *original_##name;                                                      \
    LB_EXPORTED type name parameters                                                               \
    {                                                                                              \
        lb_call call = {number, {{(long)a}, {(long)b}, {(long)c}, {(long)d}, {(long)e}}, NULL};    \
        if (enter_directly())                                                                      \
            return (type)dispatch_directly(&call);                                                 \
        return lb_self.is_inside && !lb_self.lent ? (type)syscall(number, a, b, c, d, e, 0)        \
                                                  : original_##name passed;                        \
    }
FAST_WRAPPERS(DEFINE)

void lb_fast_wrappers_prepare(void)
{
#define FIND(type, name, ...) original_##name = dlsym(RTLD_NEXT, #name);
    FAST_WRAPPERS(FIND)
}
