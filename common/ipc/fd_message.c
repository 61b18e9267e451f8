#include "common/ipc/fd_message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/ipc/channel.h"
#include "common/memory.h"

#define CALL_TIME (20 * LB_SECOND)

_Static_assert(LB_FD_MESSAGE_MAX_FDS < LB_PACKET_MAX_FDS, "the body takes one more");

static int encode(json_t *body)
{
    char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    int file = memfd_create("message", MFD_CLOEXEC);
    if (!text || !lb_write_all(file, text, strlen(text)))
        lb_close(&file);
    free(text);
    return file;
}

/* Only a file in memory has seals. Reading any other could keep init waiting. */
static json_t *decode(int file)
{
    struct stat status;
    if (fcntl(file, F_GET_SEALS) < 0 || fstat(file, &status) < 0 ||
        status.st_size > LB_FD_MESSAGE_MAX_BYTES)
        return NULL;
    char *text = lb_malloc((size_t)status.st_size);
    ssize_t size = pread(file, text, (size_t)status.st_size, 0);
    json_t *body = size > 0 ? json_loadb(text, (size_t)size, 0, NULL) : NULL;
    free(text);
    return body;
}

bool lb_fd_message_send(int socket, json_t *body, const int *fds, size_t fd_count, lb_error *error)
{
    if (fd_count > LB_FD_MESSAGE_MAX_FDS) {
        json_decref(body);
        return lb_bad_input(error, "%zu descriptors are open, and at most %d can be passed on",
                            fd_count, LB_FD_MESSAGE_MAX_FDS);
    }
    int all[LB_PACKET_MAX_FDS] = {encode(body)};
    if (fd_count > 0)
        memcpy(all + 1, fds, fd_count * sizeof *fds);
    bool sent = all[0] >= 0 && lb_packet_send(socket, "m", 1, all, fd_count + 1);
    if (!sent)
        lb_fail(error, "cannot reach the cluster: %s", strerror(errno));
    lb_close(&all[0]);
    return sent;
}

static bool take_packet(int socket, lb_fd_message *message, lb_error *error)
{
    int all[LB_FD_MESSAGE_MAX_FDS + 1];
    size_t count = LB_COUNT(all);
    ssize_t size = lb_packet_receive(socket, &(char){0}, 1, all, &count);
    if (size == 0 || (size < 0 && errno != EMSGSIZE))
        return lb_fail(error, "the cluster has gone down");
    if (count > 0) {
        message->fd_count = count - 1;
        memcpy(message->fds, all + 1, message->fd_count * sizeof *all);
        message->body = decode(all[0]);
        close(all[0]);
    }
    if (json_is_object(message->body))
        return true;
    lb_fd_message_clear(message);
    return lb_fail(error, "a message is malformed, or there are too many open files to take it");
}

bool lb_fd_message_receive(int socket, lb_time deadline, lb_fd_message *message, lb_error *error)
{
    *message = (lb_fd_message){0};
    struct pollfd readable = {.fd = socket, .events = POLLIN};
    int ready = 0;
    do
        ready = poll(&readable, 1, lb_poll_timeout(lb_now(), deadline));
    while (ready < 0 && errno == EINTR);
    if (ready == 0)
        return lb_fail(error, "the cluster does not answer; `lambdabed down` ends it");
    return take_packet(socket, message, error);
}

void lb_fd_message_clear(lb_fd_message *message)
{
    json_decref(message->body);
    for (size_t i = 0; i < message->fd_count; i++)
        lb_close(&message->fds[i]);
    *message = (lb_fd_message){0};
}

json_t *lb_fd_message_call(int socket, json_t *request, int *fd, lb_error *error)
{
    lb_fd_message reply = {0};
    bool ok = lb_fd_message_send(socket, request, NULL, 0, error) &&
              lb_fd_message_receive(socket, lb_now() + CALL_TIME, &reply, error) &&
              lb_reply_ok(reply.body, error);
    json_t *body = ok ? json_incref(reply.body) : NULL;
    if (fd) {
        *fd = reply.fd_count > 0 ? reply.fds[0] : -1;
        reply.fds[0] = -1;
    }
    lb_fd_message_clear(&reply);
    return body;
}
