/* Preloaded into ovs-vswitchd, whose userspace datapath sends for all ports through one packet
 * socket. Both functions keep one congested link from costing other packets than its own. */
#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SEND_BUFFER = INT_MAX / 2, /* what waits in any port's shaper counts against this one limit */
    RECEIVE_BUFFER = 16 * 1024 * 1024,
};

static void enlarge(int fd, int forced, int capped, int size)
{
    if (setsockopt(fd, SOL_SOCKET, forced, &size, sizeof size) < 0)
        setsockopt(fd, SOL_SOCKET, capped, &size, sizeof size);
}

int socket(int domain, int type, int protocol)
{
    int fd = (int)syscall(SYS_socket, domain, type, protocol);
    if (fd >= 0 && domain == AF_PACKET) {
        enlarge(fd, SO_SNDBUFFORCE, SO_SNDBUF, SEND_BUFFER);
        enlarge(fd, SO_RCVBUFFORCE, SO_RCVBUF, RECEIVE_BUFFER);
    }
    return fd;
}

/* A batch stops at a packet that a full shaper drops. Open vSwitch would offer that packet again
 * and then discard the rest uncounted. Calling it sent makes the shaper's count the true one. */
int sendmmsg(int fd, struct mmsghdr *vmessages, unsigned int vlen, int flags)
{
    int sent = (int)syscall(SYS_sendmmsg, fd, vmessages, vlen, flags);
    if (sent < 0)
        return errno == ENOBUFS ? 1 : sent;
    return (unsigned)sent < vlen ? sent + 1 : sent;
}
