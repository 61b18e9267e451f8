#include "testbed/check/probe/datagrams.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/strv.h"

#define ROOM (4 * 1024 * 1024) /* for those that arrive at one instant */

typedef struct {
    uint32_t round, tag;
    lb_time sent;
} label;

typedef struct {
    const json_t *order;
    int fd;
    long long sent;
    lb_time due; /* or LB_NEVER */
} trains;

static int inbox;

unsigned lb_datagrams_open(lb_error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    inbox = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(inbox, SOL_SOCKET, SO_RCVBUF, &(int){ROOM}, sizeof(int));
    if (bind(inbox, (struct sockaddr *)&address, sizeof address) < 0 ||
        getsockname(inbox, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        return lb_fail(error, "cannot open a socket: %s", strerror(errno));
    return ntohs(address.sin_port);
}

static struct sockaddr_in address_of(const json_t *order, const char *key, long long port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl((uint32_t)lb_json_integer(order, key))};
}

static void plan_next(trains *one)
{
    double due = json_number_value(json_object_get(one->order, "first")) +
                 (double)one->sent * json_number_value(json_object_get(one->order, "period"));
    one->due = one->sent < lb_json_integer(one->order, "count") ? (lb_time)due : LB_NEVER;
}

static bool open_series(trains *one, const json_t *order)
{
    struct sockaddr_in from = address_of(order, "from", 0);
    *one = (trains){order, .fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    plan_next(one);
    return bind(one->fd, (struct sockaddr *)&from, sizeof from) == 0;
}

/* One that cannot be sent, as on an interface that is down, is missed at the other end. */
static void send_next(trains *one, uint32_t round, lb_time now)
{
    static char bytes[UINT16_MAX];
    struct sockaddr_in to = address_of(one->order, "to", lb_json_integer(one->order, "port"));
    memcpy(bytes, &(label){round, (uint32_t)lb_json_integer(one->order, "tag"), now},
           sizeof(label));
    sendto(one->fd, bytes, (uint16_t)lb_json_integer(one->order, "bytes"), 0,
           (struct sockaddr *)&to, sizeof to);
    one->sent++;
    plan_next(one);
}

static json_t *exchange(const json_t *orders, trains *all, size_t count)
{
    uint32_t round = (uint32_t)lb_json_integer(orders, "round");
    json_t *arrivals = json_array();
    for (lb_time began = lb_now();;) {
        lb_time now = lb_now() - began;
        for (label got; recv(inbox, &got, sizeof got, 0) == sizeof got;)
            if (got.round == round)
                json_array_append_new(arrivals, json_pack("[III]", (json_int_t)got.tag,
                                                          (json_int_t)got.sent, (json_int_t)now));
        lb_time next = LB_NEVER;
        for (trains *one = all; one < all + count; one++) {
            while (one->due <= now)
                send_next(one, round, now);
            next = MIN(next, one->due);
        }
        if (next == LB_NEVER) {
            next = lb_json_integer(orders, "until");
            if (now >= next ||
                (long long)json_array_size(arrivals) >= lb_json_integer(orders, "awaited"))
                return arrivals;
        }
        struct timespec pause = lb_timespec_of(next - now);
        ppoll(&(struct pollfd){inbox, POLLIN, 0}, 1, &pause, NULL);
    }
}

json_t *lb_datagrams_exchange(const json_t *orders, lb_error *error)
{
    const json_t *list = json_object_get(orders, "series");
    trains *all = lb_calloc(json_array_size(list), sizeof *all);
    size_t count = 0;
    bool open = true;
    for (; open && count < json_array_size(list); count++)
        open = open_series(&all[count], json_array_get(list, count)) ||
               lb_fail(error, "cannot open a socket: %s", strerror(errno));
    json_t *arrivals = open ? exchange(orders, all, count) : NULL;
    for (size_t i = 0; i < count; i++)
        close(all[i].fd);
    free(all);
    return arrivals;
}
