/* Sending and receiving. A send runs the emulated network inside the caller's system call, so none
 * of these is charged. */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/dilation/account.h"
#include "runtime/dilation/interpose.h"
#include "runtime/dilation/polls.h"

#define STAND_IN(type, kind, name, parameters, arguments)                                          \
    LB_EXPORT type name parameters                                                                 \
    {                                                                                              \
        bool entered = lb_account_enter(kind, fd);                                                 \
        type result = REAL(name) arguments;                                                        \
        if (result >= 0)                                                                           \
            lb_polls_note_activity();                                                              \
        if (entered)                                                                               \
            lb_account_leave((kind) == LB_CALL_LOOKS && result >= 0 ? LB_LEARNT_DATA               \
                                                                    : LB_LEARNT_NOTHING);          \
        return result;                                                                             \
    }

// clang-format off
STAND_IN(ssize_t, LB_CALL_TELLS, write, (int fd, const void *data, size_t size), (fd, data, size))
STAND_IN(ssize_t, LB_CALL_TELLS, writev, (int fd, const struct iovec *parts, int count),
         (fd, parts, count))
STAND_IN(ssize_t, LB_CALL_TELLS, send, (int fd, const void *data, size_t size, int flags),
         (fd, data, size, flags))
STAND_IN(ssize_t, LB_CALL_TELLS, sendto,
         (int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t length),
         (fd, data, size, flags, to, length))
STAND_IN(ssize_t, LB_CALL_TELLS, sendmsg, (int fd, const struct msghdr *message, int flags),
         (fd, message, flags))
STAND_IN(int, LB_CALL_TELLS, connect, (int fd, __CONST_SOCKADDR_ARG to, socklen_t length),
         (fd, to, length))
STAND_IN(ssize_t, LB_CALL_LOOKS, read, (int fd, void *data, size_t size), (fd, data, size))
STAND_IN(ssize_t, LB_CALL_LOOKS, readv, (int fd, const struct iovec *parts, int count),
         (fd, parts, count))
STAND_IN(ssize_t, LB_CALL_LOOKS, recv, (int fd, void *data, size_t size, int flags),
         (fd, data, size, flags))
STAND_IN(ssize_t, LB_CALL_LOOKS, recvfrom,
         (int fd, void *data, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length),
         (fd, data, size, flags, from, length))
STAND_IN(ssize_t, LB_CALL_LOOKS, recvmsg, (int fd, struct msghdr *message, int flags),
         (fd, message, flags))
STAND_IN(int, LB_CALL_LOOKS, accept, (int fd, __SOCKADDR_ARG from, socklen_t *length),
         (fd, from, length))
STAND_IN(int, LB_CALL_LOOKS, accept4, (int fd, __SOCKADDR_ARG from, socklen_t *length, int flags),
         (fd, from, length, flags))
STAND_IN(int, LB_CALL_TELLS, eventfd_write, (int fd, eventfd_t value), (fd, value))
STAND_IN(int, LB_CALL_LOOKS, eventfd_read, (int fd, eventfd_t *value), (fd, value))
STAND_IN(int, LB_CALL_TELLS, sendmmsg, (int fd, struct mmsghdr *all, unsigned count, int flags),
         (fd, all, count, flags))
STAND_IN(ssize_t, LB_CALL_TELLS, sendfile, (int fd, int from, off_t *offset, size_t size),
         (fd, from, offset, size))
STAND_IN(ssize_t, LB_CALL_TELLS, sendfile64, (int fd, int from, off64_t *offset, size_t size),
         (fd, from, offset, size))
STAND_IN(int, LB_CALL_LOOKS, recvmmsg,
         (int fd, struct mmsghdr *all, unsigned count, int flags, struct timespec *timeout),
         (fd, all, count, flags, timeout))

/* What three of those become in a program built with _FORTIFY_SOURCE. */
// NOLINTBEGIN(bugprone-reserved-identifier)
#define FORTIFIED(name, parameters, arguments)                                                     \
    LB_EXPORT ssize_t name parameters;                                                             \
    STAND_IN(ssize_t, LB_CALL_LOOKS, name, parameters, arguments)
FORTIFIED(__read_chk, (int fd, void *data, size_t size, size_t room), (fd, data, size, room))
FORTIFIED(__recv_chk, (int fd, void *data, size_t size, size_t room, int flags),
          (fd, data, size, room, flags))
FORTIFIED(__recvfrom_chk,
          (int fd, void *data, size_t size, size_t room, int flags, void *from, socklen_t *length),
          (fd, data, size, room, flags, from, length))
// NOLINTEND(bugprone-reserved-identifier)
// clang-format on

/* The kernel measures in real time. */
LB_EXPORT int getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
    int result = REAL(getsockopt)(fd, level, name, value, size);
    if (!lb_dilation_page || result != 0 || level != IPPROTO_TCP || name != TCP_INFO)
        return result;
    struct tcp_info *info = value;
    double factor = lb_dilation_page->factor;
    if (*size >= offsetof(struct tcp_info, tcpi_snd_ssthresh)) {
        info->tcpi_rtt = (uint32_t)(info->tcpi_rtt / factor);
        info->tcpi_rttvar = (uint32_t)(info->tcpi_rttvar / factor);
    }
    if (*size >= offsetof(struct tcp_info, tcpi_busy_time)) {
        info->tcpi_min_rtt = (uint32_t)(info->tcpi_min_rtt / factor);
        info->tcpi_delivery_rate = (uint64_t)((double)info->tcpi_delivery_rate * factor);
    }
    return result;
}

/* The greatest value that the kernel takes for an option that is a time, or 0 for any other. */
static int longest_of(int level, int name)
{
    if (level != IPPROTO_TCP)
        return 0;
    return name == TCP_USER_TIMEOUT                        ? INT_MAX
           : name == TCP_KEEPIDLE || name == TCP_KEEPINTVL ? 32767
                                                           : 0;
}

LB_EXPORT int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
    int count = 0;
    struct timeval timeout;
    if (lb_dilation_page && longest_of(level, name) && size == sizeof count) {
        count = (int)MIN(lb_page_stretch(lb_dilation_page, *(const int *)value),
                         longest_of(level, name));
        value = &count;
    } else if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO) &&
               size == sizeof timeout) {
        struct timespec asked;
        struct timespec real;
        TIMEVAL_TO_TIMESPEC((const struct timeval *)value, &asked);
        const struct timespec *stretched = lb_real_duration(&asked, &real);
        TIMESPEC_TO_TIMEVAL(&timeout, stretched);
        value = &timeout;
    }
    return REAL(setsockopt)(fd, level, name, value, size);
}
