#include "testbed/check/probe/datagrams.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/memory.h"
#include "topologies/model/topology.h"

#define RECEIVE_BUFFER (4 * 1024 * 1024) /* for the datagrams that arrive at one instant */
#define UNUSED_ADDRESS (LB_OPTICAL_NETWORK | 0xff01)
#define DISCARD_PORT 9

/* The first bytes of a datagram. */
typedef struct {
    uint32_t round, tag;
    lb_time sent;
} header;

typedef struct {
    const lb_train_order *order;
    int fd;
    uint32_t sent;
} train;

static int receiver;

unsigned lb_datagrams_open(lb_error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    receiver = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(receiver, SOL_SOCKET, SO_RCVBUF, &(int){RECEIVE_BUFFER}, sizeof(int));
    if (bind(receiver, (struct sockaddr *)&address, sizeof address) < 0 ||
        getsockname(receiver, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        return lb_fail(error, "cannot open a socket: %s", strerror(errno));
    return ntohs(address.sin_port);
}

static struct sockaddr_in socket_address(uint32_t address, uint32_t port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(address)};
}

/* The source address decides which NIC a datagram leaves by. Close *fd, also on failure. */
static bool open_sender(uint32_t address, int *fd, lb_error *error)
{
    struct sockaddr_in from = socket_address(address, 0);
    *fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return bind(*fd, (struct sockaddr *)&from, sizeof from) == 0 ||
           lb_fail(error, "cannot open a socket: %s", strerror(errno));
}

static lb_time next_due(const train *one)
{
    const lb_train_order *order = one->order;
    return one->sent < order->count ? (lb_time)(order->first + one->sent * order->period)
                                    : LB_NEVER;
}

/* A failure, as on an interface that is down, shows as a missing datagram at the other end. */
static void send_next(train *one, uint32_t round, lb_time now)
{
    static char bytes[UINT16_MAX];
    struct sockaddr_in to = socket_address(one->order->to, one->order->port);
    memcpy(bytes, &(header){round, one->order->tag, now}, sizeof(header));
    sendto(one->fd, bytes, (uint16_t)one->order->bytes, 0, (struct sockaddr *)&to, sizeof to);
    one->sent++;
}

/* No emulated time passes while a probe computes. So it wakes at the very instant at which a
 * datagram arrives or is due, and one reading of the clock serves all that it does then. */
static void exchange(const lb_datagram_request *request, train *trains, lb_datagram_reply *reply)
{
    for (lb_time began = lb_now();;) {
        lb_time now = lb_now() - began;
        for (header got; recv(receiver, &got, sizeof got, 0) == sizeof got;) {
            if (got.round != request->round)
                continue;
            reply->arrivals = lb_grown(reply->arrivals, reply->count, sizeof *reply->arrivals);
            reply->arrivals[reply->count++] = (lb_datagram_arrival){got.tag, got.sent, now};
        }
        lb_time next = LB_NEVER;
        for (train *one = trains; one < trains + request->train_count; one++) {
            while (next_due(one) <= now)
                send_next(one, request->round, now);
            next = MIN(next, next_due(one));
        }
        if (next == LB_NEVER) {
            next = request->deadline;
            if (now >= next || reply->count >= request->expected)
                return;
        }
        struct timespec timeout = lb_timespec_of(next - now);
        ppoll(&(struct pollfd){receiver, POLLIN, 0}, 1, &timeout, NULL);
    }
}

bool lb_datagrams_exchange(const lb_datagram_request *request, lb_datagram_reply *reply,
                           lb_error *error)
{
    train *trains = lb_calloc(request->train_count, sizeof *trains);
    size_t count = 0;
    bool ok = true;
    for (; ok && count < request->train_count; count++) {
        trains[count].order = &request->trains[count];
        ok = open_sender(request->trains[count].from, &trains[count].fd, error);
    }
    if (ok)
        exchange(request, trains, reply);
    for (size_t i = 0; i < count; i++)
        close(trains[i].fd);
    free(trains);
    return ok;
}

bool lb_datagrams_send_marker(const lb_marker_request *request, lb_error *error)
{
    static const char zeros[LB_MAX_MARKER];
    struct sockaddr_in to = socket_address(UNUSED_ADDRESS, DISCARD_PORT);
    int fd = -1;
    bool sent = open_sender(request->from, &fd, error) &&
                (sendto(fd, zeros, MIN(request->bytes, sizeof zeros), 0, (struct sockaddr *)&to,
                        sizeof to) >= 0 ||
                 lb_fail(error, "cannot send: %s", strerror(errno)));
    close(fd);
    return sent;
}
