/* Preloaded into ovs-vswitchd. Gives its packet sockets room, so that the only queues that overflow
 * are the links' own. */
#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SEND_BUFFER = INT_MAX / 2, /* what waits in a port's shaper counts against this */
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
