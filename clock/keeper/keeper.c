#include "clock/keeper/keeper.h"

#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define WORTH_COPYING 16384 /* A smaller packet does not keep the large buffer. */

lb_real_time lb_real_now(void)
{
    return (lb_real_time){lb_now()};
}

void lb_keeper_watch(lb_keeper *keeper, lb_watch *watch, uint32_t events)
{
    epoll_ctl(keeper->watches, EPOLL_CTL_ADD, watch->fd,
              &(struct epoll_event){.events = events | EPOLLET, .data.ptr = watch});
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
