#include "transport/tcp/connect.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"
#include "transport/tcp/sockets.h"

/* A switch can drop packets for a few milliseconds after it has confirmed a circuit, and TCP waits
 * a second before it tries again. So a circuit's one address is tried several times. */
enum {
    CIRCUIT_TRIES = 4,
    CIRCUIT_PAUSE_MICROSECONDS = 25000,
    ADDRESS_PAUSE_MICROSECONDS = 250000,
};

typedef struct {
    lb_connect *connection;
    uint32_t address;
    struct event *event; /* NULL unless under way */
} attempt;

struct lb_connect {
    lb_connect_request request;
    uint8_t hello[LB_HELLO_SIZE];
    uint16_t port;
    attempt attempts[LB_MAX_ADDRESSES];
    size_t count, started, failed;
    struct event *pause;
    lb_error reasons;
};

/* Returns the socket, still open. */
static int stop(attempt *try)
{
    int fd = event_get_fd(try->event);
    event_free(try->event);
    try->event = NULL;
    return fd;
}

void lb_connect_cancel(lb_connect *connection)
{
    for (size_t i = 0; i < connection->started; i++)
        if (connection->attempts[i].event)
            close(stop(&connection->attempts[i]));
    event_free(connection->pause);
    free(connection);
}

static void finish(lb_connect *connection, int fd)
{
    lb_connect_request request = connection->request;
    lb_error reasons = connection->reasons;
    lb_connect_cancel(connection);
    if (fd >= 0 && request.precedence)
        lb_socket_set_precedence(fd, 0);
    request.done(request.context, fd, &reasons);
}

static void fail(attempt *try, const char *reason)
{
    lb_connect *connection = try->connection;
    char address[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &(struct in_addr){htonl(try->address)}, address, sizeof address);
    lb_fail(&connection->reasons, "%s%s%s: %s", connection->reasons.text,
            connection->failed ? "; " : "", address, reason);
    if (try->event)
        close(stop(try));
    connection->failed++;
    event_active(connection->pause, EV_TIMEOUT, 0);
}

static void on_answer(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    attempt *try = context;
    char answer = 0;
    ssize_t size = recv(fd, &answer, 1, 0);
    if (size < 0 && errno == EAGAIN)
        return;
    if (answer == LB_WELCOME && send(fd, &(char){LB_CONFIRM}, 1, MSG_NOSIGNAL) == 1)
        finish(try->connection, stop(try));
    else
        fail(try, "another process answers there");
}

static void await(attempt *try, int fd, short what, event_callback_fn callback)
{
    try->event = event_new(event_get_base(try->connection->pause), fd, what, callback, try);
    event_add(try->event, NULL);
}

static void on_connected(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    attempt *try = context;
    if (send(fd, try->connection->hello, LB_HELLO_SIZE, MSG_NOSIGNAL) == LB_HELLO_SIZE)
        await(try, stop(try), EV_READ | EV_PERSIST, on_answer);
    else
        fail(try, lb_socket_strerror(errno));
}

static void on_pause_over(evutil_socket_t unused, short what, void *context)
{
    (void)unused;
    (void)what;
    lb_connect *connection = context;
    if (connection->failed == connection->count) {
        finish(connection, -1);
        return;
    }
    if (connection->started == connection->count)
        return;
    bool circuit = connection->request.purpose == LB_FOR_CIRCUIT;
    long pause =
        circuit ? CIRCUIT_PAUSE_MICROSECONDS << connection->started : ADDRESS_PAUSE_MICROSECONDS;
    event_add(connection->pause, &(struct timeval){.tv_usec = pause});
    attempt *try = &connection->attempts[connection->started++];
    int fd = lb_socket_connect(connection->request.local, try->address, connection->port,
                               connection->request.precedence);
    if (fd < 0) {
        fail(try, lb_socket_strerror(errno));
        return;
    }
    if (circuit)
        lb_socket_watch_circuit(fd);
    await(try, fd, EV_WRITE, on_connected);
}

lb_connect *lb_connect_start(struct event_base *loop, const lb_connect_request *request)
{
    lb_connect *connection = lb_calloc(1, sizeof *connection);
    connection->request = *request;
    connection->port = request->peer->port;
    lb_hello_write(connection->hello, request->own->name, request->peer, request->purpose);
    uint32_t addresses[LB_MAX_ADDRESSES];
    bool circuit = request->purpose == LB_FOR_CIRCUIT;
    connection->count =
        circuit ? CIRCUIT_TRIES
                : lb_endpoint_address_candidates(request->own, request->peer, addresses);
    for (size_t i = 0; i < connection->count; i++)
        connection->attempts[i] = (attempt){.connection = connection,
                                            .address = circuit ? request->remote : addresses[i]};
    connection->pause = evtimer_new(loop, on_pause_over, connection);
    event_active(connection->pause, EV_TIMEOUT, 0);
    return connection;
}
