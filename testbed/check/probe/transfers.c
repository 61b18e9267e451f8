#include "testbed/check/probe/transfers.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/memory.h"

#define CYCLE 65521 /* bytes after which the data repeats; a prime, so that a shift shows */

/* What the sender sends first. */
typedef struct {
    uint64_t bytes, echoes;
} header;

/* What the receiver sends last. All hosts share one clock, so the sender can use these times. */
typedef struct {
    lb_time half, ended;
    uint64_t late_bytes, intact;
} trailer;

typedef struct {
    pthread_t thread;
    const lb_transfer_order *order;
    lb_transfer_result *result;
} sender;

static uint8_t data[CYCLE];

static bool send_all(int fd, const void *bytes, size_t size)
{
    for (ssize_t sent = 0; size > 0; size -= (size_t)sent, bytes = (const char *)bytes + sent)
        if ((sent = send(fd, bytes, size, MSG_NOSIGNAL)) < 0)
            return false;
    return true;
}

static bool receive_all(int fd, void *bytes, size_t size)
{
    errno = ECONNRESET;
    for (ssize_t got = 0; size > 0; size -= (size_t)got, bytes = (char *)bytes + got)
        if ((got = recv(fd, bytes, size, 0)) <= 0)
            return false;
    return true;
}

static void receive_transfer(int fd)
{
    header asked = {0};
    trailer seen = {.intact = true};
    uint8_t *buffer = lb_malloc(CYCLE);
    bool ok = receive_all(fd, &asked, sizeof asked);
    for (uint64_t i = 0; i < asked.echoes && ok; i++)
        ok = receive_all(fd, buffer, 1) && send_all(fd, buffer, 1);
    for (uint64_t at = 0; at < asked.bytes && ok;) {
        ssize_t size = recv(fd, buffer, MIN(asked.bytes - at, CYCLE - at % CYCLE), 0);
        if (!(ok = size > 0))
            break;
        seen.ended = lb_now();
        seen.intact &= memcmp(buffer, data + at % CYCLE, (size_t)size) == 0;
        if (at < asked.bytes / 2)
            seen.half = seen.ended;
        seen.late_bytes += seen.ended > seen.half ? (uint64_t)size : 0;
        at += (uint64_t)size;
    }
    if (ok && send_all(fd, &seen, sizeof seen))
        receive_all(fd, buffer, 1); /* until the sender's reset */
    free(buffer);
}

/* Takes one connection, and leaves the next to another thread. */
static void *listen_on(void *listener)
{
    pthread_t successor;
    int fd = accept4(*(const int *)listener, NULL, NULL, SOCK_CLOEXEC);
    if (pthread_create(&successor, NULL, listen_on, listener) == 0)
        pthread_detach(successor);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    receive_transfer(fd);
    close(fd);
    return NULL;
}

unsigned lb_transfers_serve(lb_error *error)
{
    static int listener;
    for (uint32_t i = 0; i < CYCLE; i++)
        data[i] = (uint8_t)(i * 2654435761U >> 19);
    pthread_t thread;
    struct sockaddr_in address = {0};
    listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0 ||
        (errno = pthread_create(&thread, NULL, listen_on, &listener)) != 0)
        return lb_fail(error, "cannot listen: %s", strerror(errno));
    return ntohs(address.sin_port);
}

static bool connect_to(int fd, const lb_transfer_order *order)
{
    struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(order->from)};
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port = htons((uint16_t)order->port),
                             .sin_addr.s_addr = htonl(order->to)};
    lb_time microseconds = order->timeout / LB_MICROSECOND + 1;
    struct timeval timeout = {microseconds / 1000000, microseconds % 1000000};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return bind(fd, (struct sockaddr *)&from, sizeof from) == 0 &&
           connect(fd, (struct sockaddr *)&to, sizeof to) == 0;
}

static lb_transfer_result failure(const char *what, const char *why)
{
    lb_transfer_result result = {0};
    snprintf(result.error, sizeof result.error, "%s%s", what, why);
    return result;
}

static lb_transfer_result send_transfer(int fd, const lb_transfer_order *order)
{
    header asked = {order->bytes, order->echoes};
    trailer seen = {0};
    lb_time round_trip = LB_NEVER;
    if (!connect_to(fd, order))
        return failure("no connection: ", errno == EINPROGRESS ? "no answer" : strerror(errno));
    bool ok = send_all(fd, &asked, sizeof asked);
    for (uint64_t i = 0; i < asked.echoes && ok; i++) {
        lb_time sent = lb_now();
        ok = send_all(fd, "x", 1) && receive_all(fd, &(char){0}, 1);
        round_trip = MIN(round_trip, lb_now() - sent);
    }
    lb_time began = lb_now();
    for (uint64_t at = 0; at < asked.bytes && ok; at += CYCLE)
        ok = send_all(fd, data, MIN(asked.bytes - at, CYCLE));
    if (!ok || !receive_all(fd, &seen, sizeof seen))
        return failure("the transfer stopped: ", errno == EAGAIN ? "no answer" : strerror(errno));
    if (!seen.intact)
        return failure("other bytes arrived than were sent", "");
    /* Behind a loss, the whole second half can arrive at one instant. Then all of it counts. */
    if (!seen.late_bytes)
        seen = (trailer){began, seen.ended, asked.bytes, true};
    return (lb_transfer_result){.round_trip = round_trip,
                                .late_bytes = seen.late_bytes,
                                .late_time = seen.ended - seen.half};
}

static void *run_sender(void *context)
{
    sender *self = context;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    *self->result = send_transfer(fd, self->order);
    /* A reset is one packet. An orderly end would go on into the next measurement. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
    return NULL;
}

void lb_transfers_run(const lb_transfer_request *request, lb_transfer_reply *reply)
{
    sender *senders = lb_calloc(request->count, sizeof *senders);
    *reply = (lb_transfer_reply){lb_calloc(request->count, sizeof *reply->results), request->count};
    size_t started = 0;
    for (; started < request->count; started++) {
        sender *one = &senders[started];
        *one = (sender){.order = &request->transfers[started], .result = &reply->results[started]};
        if (pthread_create(&one->thread, NULL, run_sender, one) != 0)
            break;
    }
    for (size_t i = 0; i < request->count; i++) {
        if (i < started)
            pthread_join(senders[i].thread, NULL);
        else
            reply->results[i] = failure("the probe cannot start a thread", "");
    }
    free(senders);
}
