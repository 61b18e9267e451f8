#include "transport/tcp/listener.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"
#include "transport/tcp/sockets.h"

/* A client may be silent because it is stopped, so there is no time limit. But connections from
 * outside the job must not use up the descriptors: if more are without a hello than the job's ranks
 * can have made and this many besides, the oldest is dropped. */
#define MAX_STRANGERS 256
#define CALLS_A_RANK 2 /* a direct one, and one for relaying */

typedef struct handshake {
    TAILQ_ENTRY(handshake) next;
    lb_listener *listener;
    struct event *readable;
    uint8_t hello[LB_HELLO_SIZE];
    size_t size;
    bool welcomed;
    lb_name name;
    lb_purpose purpose;
} handshake;

struct lb_listener {
    const lb_endpoint_address *own;
    lb_listener_io io;
    struct event *readable;
    TAILQ_HEAD(, handshake) handshakes;
    size_t unidentified, max_unidentified;
};

/* Returns the socket, still open. */
static int release(lb_listener *listener, handshake *gone)
{
    int fd = event_get_fd(gone->readable);
    listener->unidentified -= !gone->welcomed;
    TAILQ_REMOVE(&listener->handshakes, gone, next);
    event_free(gone->readable);
    free(gone);
    return fd;
}

static bool read_hello(handshake *from, int fd)
{
    ssize_t size = recv(fd, from->hello + from->size, sizeof from->hello - from->size, 0);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    from->size += (size_t)size;
    if (from->size < sizeof from->hello)
        return true;
    if (!lb_hello_read(from->hello, from->listener->own, &from->name, &from->purpose))
        return false;
    from->welcomed = true;
    from->listener->unidentified--;
    return send(fd, &(char){LB_WELCOME}, 1, MSG_NOSIGNAL) == 1;
}

static void on_handshake(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    handshake *from = context;
    lb_listener *listener = from->listener;
    if (!from->welcomed) {
        if (!read_hello(from, fd))
            close(release(listener, from));
        return;
    }
    char answer = 0;
    if (recv(fd, &answer, 1, 0) < 0 && errno == EAGAIN)
        return;
    handshake confirmed = *from;
    release(listener, from);
    lb_socket_set_precedence(fd, 0);
    if (answer == LB_CONFIRM)
        listener->io.accepted(listener->io.context, fd, confirmed.name, confirmed.purpose);
    else
        close(fd);
}

static void drop_oldest_unidentified(lb_listener *listener)
{
    handshake *waiting = NULL;
    TAILQ_FOREACH (waiting, &listener->handshakes, next) {
        if (!waiting->welcomed) {
            close(release(listener, waiting));
            return;
        }
    }
}

static void on_connection(evutil_socket_t listening, short what, void *context)
{
    (void)what;
    lb_listener *listener = context;
    if (listener->unidentified >= listener->max_unidentified)
        drop_oldest_unidentified(listener);
    int fd = lb_socket_accept(listening);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        lb_error error;
        lb_fail(&error, "cannot accept a connection: %s", lb_socket_strerror(errno));
        event_del(listener->readable);
        listener->io.failed(listener->io.context, &error);
    }
    if (fd < 0)
        return;
    handshake *fresh = lb_calloc(1, sizeof *fresh);
    fresh->listener = listener;
    fresh->readable = event_new(event_get_base(listener->readable), fd, EV_READ | EV_PERSIST,
                                on_handshake, fresh);
    event_add(fresh->readable, NULL);
    TAILQ_INSERT_TAIL(&listener->handshakes, fresh, next);
    listener->unidentified++;
}

lb_listener *lb_listener_new(struct event_base *loop, int fd, const lb_endpoint_address *own,
                             uint32_t ranks, const lb_listener_io *io)
{
    lb_listener *listener = lb_calloc(1, sizeof *listener);
    listener->own = own;
    listener->io = *io;
    listener->max_unidentified = MAX_STRANGERS + (size_t)CALLS_A_RANK * ranks;
    TAILQ_INIT(&listener->handshakes);
    listener->readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_connection, listener);
    event_add(listener->readable, NULL);
    return listener;
}

/* Accepted sockets inherit it. */
void lb_listener_set_precedence(lb_listener *listener, uint8_t precedence)
{
    lb_socket_set_precedence(event_get_fd(listener->readable), precedence);
}

void lb_listener_free(lb_listener *listener)
{
    for (handshake *waiting = TAILQ_FIRST(&listener->handshakes), *next; waiting; waiting = next) {
        next = TAILQ_NEXT(waiting, next);
        close(release(listener, waiting));
    }
    event_free(listener->readable);
    free(listener);
}
