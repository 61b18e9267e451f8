#include "common/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(LB_PACKET_MAX_FDS * sizeof(int))];
} attachments;

void lb_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int lb_descriptor_named(const char *path)
{
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (strcmp(path, standard[fd]) == 0)
            return fd;
    if (fnmatch("/@(dev|proc/self)/fd/+([0-9])", path, FNM_EXTMATCH) == 0)
        return (int)(strtol(strrchr(path, '/') + 1, NULL, 10) & INT_MAX);
    return -1;
}

FILE *lb_input_open(const char *path)
{
    int named = lb_descriptor_named(path);
    bool inherited = named >= 0 && fcntl(named, F_GETFD) == 0;
    FILE *file = fopen(path, "re");
    if (file || errno != EACCES || !inherited)
        return file;
    int copy = fcntl(named, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && !(file = fdopen(copy, "r")))
        close(copy);
    return file;
}

bool lb_packet_send(int socket, const void *data, size_t size, const int *fds, size_t count)
{
    attachments attached = {.space = {0}};
    attached.header = (struct cmsghdr){.cmsg_level = SOL_SOCKET,
                                       .cmsg_type = SCM_RIGHTS,
                                       .cmsg_len = CMSG_LEN(count * sizeof *fds)};
    memcpy(attached.space + CMSG_LEN(0), fds, count * sizeof *fds);
    struct msghdr packet = {.msg_iov = &(struct iovec){(void *)data, size},
                            .msg_iovlen = 1,
                            .msg_control = &attached,
                            .msg_controllen = CMSG_SPACE(count * sizeof *fds)};
    return sendmsg(socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size;
}

ssize_t lb_packet_receive(int socket, void *data, size_t size, int *fds, size_t *count)
{
    attachments attached = {.space = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){data, size},
                            .msg_iovlen = 1,
                            .msg_control = &attached,
                            .msg_controllen = CMSG_LEN(*count * sizeof *fds)};
    ssize_t got = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    bool has_some = got >= 0 && attached.header.cmsg_type == SCM_RIGHTS;
    *count = has_some ? (attached.header.cmsg_len - CMSG_LEN(0)) / sizeof *fds : 0;
    memcpy(fds, attached.space + CMSG_LEN(0), *count * sizeof *fds);
    if (got > 0 && !(packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
        return got;
    while (*count > 0)
        close(fds[--*count]);
    errno = got > 0 ? EMSGSIZE : errno;
    return got > 0 ? -1 : got;
}
