#include "testbed/check/probe/transfers.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/strv.h"

#define CYCLE 65521 /* bytes after which the data repeats; a prime, so that a shift shows */

typedef struct {
    uint64_t bytes, echoes;
} opening;

typedef struct {
    lb_time half, ended;
    uint64_t late_bytes, intact;
} closing;

typedef struct {
    pthread_t thread;
    const json_t *order;
    json_t *outcome;
} transfer;

static uint8_t data[CYCLE];

static bool put(int fd, const void *bytes, size_t size)
{
    for (ssize_t sent = 0; size > 0; size -= (size_t)sent, bytes = (const char *)bytes + sent)
        if ((sent = send(fd, bytes, size, MSG_NOSIGNAL)) < 0)
            return false;
    return true;
}

static bool get(int fd, void *bytes, size_t size)
{
    errno = ECONNRESET;
    for (ssize_t got = 0; size > 0; size -= (size_t)got, bytes = (char *)bytes + got)
        if ((got = recv(fd, bytes, size, 0)) <= 0)
            return false;
    return true;
}

static void receive_flow(int fd)
{
    opening asked = {0};
    closing seen = {.intact = true};
    uint8_t *buffer = lb_malloc(CYCLE);
    bool ok = get(fd, &asked, sizeof asked);
    for (uint64_t i = 0; i < asked.echoes && ok; i++)
        ok = get(fd, buffer, 1) && put(fd, buffer, 1);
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
    if (ok && put(fd, &seen, sizeof seen))
        get(fd, buffer, 1); /* until the sender's reset */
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
    receive_flow(fd);
    close(fd);
    return NULL;
}

unsigned lb_flows_serve(lb_error *error)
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

static bool connect_to(int fd, const json_t *order)
{
    struct sockaddr_in from = {.sin_family = AF_INET,
                               .sin_addr.s_addr = htonl((uint32_t)lb_json_integer(order, "from"))};
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port = htons((uint16_t)lb_json_integer(order, "port")),
                             .sin_addr.s_addr = htonl((uint32_t)lb_json_integer(order, "to"))};
    lb_time microseconds =
        (lb_time)(json_number_value(json_object_get(order, "patience")) * 1e6) + 1;
    struct timeval patience = {microseconds / 1000000, microseconds % 1000000};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return bind(fd, (struct sockaddr *)&from, sizeof from) == 0 &&
           connect(fd, (struct sockaddr *)&to, sizeof to) == 0;
}

static double seconds_of(lb_time time)
{
    return (double)time / LB_SECOND;
}

static json_t *send_flow(int fd, const json_t *order)
{
    opening asked = {(uint64_t)lb_json_integer(order, "bytes"),
                     (uint64_t)lb_json_integer(order, "echoes")};
    closing seen = {0};
    lb_time round_trip = LB_NEVER;
    if (!connect_to(fd, order))
        return json_pack("{ss+}", "error",
                         "no connection: ", errno == EINPROGRESS ? "no answer" : strerror(errno));
    bool ok = put(fd, &asked, sizeof asked);
    for (uint64_t i = 0; i < asked.echoes && ok; i++) {
        lb_time sent = lb_now();
        ok = put(fd, "x", 1) && get(fd, &(char){0}, 1);
        round_trip = MIN(round_trip, lb_now() - sent);
    }
    lb_time began = lb_now();
    for (uint64_t at = 0; at < asked.bytes && ok; at += CYCLE)
        ok = put(fd, data, MIN(asked.bytes - at, CYCLE));
    if (!ok || !get(fd, &seen, sizeof seen))
        return json_pack("{ss+}", "error",
                         "the transfer stopped: ", errno == EAGAIN ? "no answer" : strerror(errno));
    if (!seen.intact)
        return json_pack("{ss}", "error", "other bytes arrived than were sent");
    if (!seen.late_bytes) /* as when it all came at once, behind a loss */
        seen = (closing){began, seen.ended, asked.bytes, true};
    return json_pack("{sf sI sf}", "round_trip", seconds_of(round_trip), "late_bytes",
                     (json_int_t)seen.late_bytes, "late_seconds",
                     seconds_of(seen.ended - seen.half));
}

static void *run_flow(void *context)
{
    transfer *self = context;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    self->outcome = send_flow(fd, self->order);
    /* A reset is one packet. An orderly end would go on into the next measurement. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
    return NULL;
}

json_t *lb_flows_make(const json_t *transfers)
{
    size_t count = json_array_size(transfers);
    transfer *all = lb_calloc(count, sizeof *all);
    json_t *outcomes = json_array();
    size_t started = 0;
    for (; started < count; started++) {
        all[started].order = json_array_get(transfers, started);
        if (pthread_create(&all[started].thread, NULL, run_flow, &all[started]) != 0)
            break;
    }
    for (size_t i = 0; i < count; i++) {
        if (i < started)
            pthread_join(all[i].thread, NULL);
        json_array_append_new(
            outcomes, i < started ? all[i].outcome
                                  : json_pack("{ss}", "error", "the probe cannot start a thread"));
    }
    free(all);
    return outcomes;
}
