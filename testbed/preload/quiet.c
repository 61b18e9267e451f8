#include "testbed/preload/quiet.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/clock.h"
#include "testbed/preload/ports.h"

/* Polls are numbered from 1, over all threads. */
static _Atomic uint64_t polls;
static _Atomic uint64_t quiet_in[LB_SWITCH_DESCRIPTORS];
static _Thread_local uint64_t last_poll;

static bool is_tracked(int fd)
{
    return fd >= 0 && fd < LB_SWITCH_DESCRIPTORS;
}

bool lb_is_quiet(int fd)
{
    bool quiet = is_tracked(fd) && last_poll && quiet_in[fd] == last_poll;
    if (quiet)
        errno = EAGAIN;
    return quiet;
}

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
    lb_ports_end_turn();
    struct timespec longest = {timeout / 1000, timeout % 1000 * LB_MILLISECOND};
    int ready = ppoll(fds, nfds, timeout < 0 ? NULL : &longest, NULL);
    last_poll = ++polls;
    for (nfds_t i = 0; i < nfds && ready >= 0; i++)
        if (is_tracked(fds[i].fd) && fds[i].events & POLLIN && !fds[i].revents)
            quiet_in[fds[i].fd] = last_poll;
    return ready;
}

int close(int fd)
{
    if (is_tracked(fd))
        quiet_in[fd] = 0;
    return (int)syscall(SYS_close, fd);
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    return lb_is_quiet(fd) ? -1 : syscall(SYS_read, fd, buf, nbytes);
}

ssize_t readv(int fd, const struct iovec *iovec, int count)
{
    return lb_is_quiet(fd) ? -1 : syscall(SYS_readv, fd, iovec, count);
}

ssize_t recv(int fd, void *buf, size_t n, int flags)
{
    return lb_is_quiet(fd) ? -1 : recvfrom(fd, buf, n, flags, NULL, NULL);
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    return lb_is_quiet(fd) ? -1 : syscall(SYS_recvmsg, fd, message, flags);
}

int accept(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len)
{
    return lb_is_quiet(fd) ? -1 : accept4(fd, addr, addr_len, 0);
}
