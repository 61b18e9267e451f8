#include "clock/keeper/keeper.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/memory.h"

#define WORTH_COPYING 16384 /* A smaller packet does not keep the large buffer. */

lb_real_time lb_real_now(void)
{
    return (lb_real_time){lb_now()};
}

void lb_keeper_watch(lb_keeper *keeper, lb_watch *watch, uint32_t events)
{
    if (watch->fd < 0)
        return;
    size_t fd = (size_t)watch->fd;
    if (fd >= keeper->watch_count)
        keeper->watch_of = lb_realloc(keeper->watch_of, fd + 1, sizeof(lb_watch *));
    while (keeper->watch_count <= fd)
        keeper->watch_of[keeper->watch_count++] = NULL;
    keeper->watch_of[fd] = watch;
    epoll_ctl(keeper->watches, EPOLL_CTL_ADD, watch->fd,
              &(struct epoll_event){.events = events | EPOLLET, .data.u64 = LB_MAX_THREADS + fd});
}

void lb_keeper_dispatch(const lb_keeper *keeper, uint64_t tag)
{
    uint64_t fd = tag - LB_MAX_THREADS;
    lb_watch *watch = fd < keeper->watch_count ? keeper->watch_of[fd] : NULL;
    if (watch && watch->fd == (int)fd)
        watch->ready(watch);
}

lb_packet *lb_tap_read(int fd, lb_link_counters *counters)
{
    static lb_packet *spare;
    for (;;) {
        spare = spare ? spare : lb_packet_new(LB_MAX_PACKET);
        ssize_t size = read(fd, (char *)spare + offsetof(lb_packet, offload),
                            sizeof spare->offload + LB_MAX_PACKET) -
                       (ssize_t)sizeof spare->offload;
        if (size < 0)
            return NULL;
        if (!lb_packet_parse(spare, (size_t)size)) {
            counters->drops++;
            counters->emulator_drops++;
            continue;
        }
        if (size < WORTH_COPYING)
            return lb_packet_cut(spare, 0, spare->frames);
        lb_packet *packet = spare;
        spare = NULL;
        return packet;
    }
}

void lb_tap_count_refusal(const lb_packet *packet, int cause, lb_link_counters *counters)
{
    counters->drops += packet->frames;
    if (cause != EIO) /* as the interface is down */
        counters->emulator_drops += packet->frames;
}
