#include "clock/sync/tunnel.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"

typedef struct {
    lb_watch tap;
    lb_keeper *keeper;
    lb_sync_channel *channel;
} tunnel;

static void on_readable(lb_watch *tap)
{
    static char packet[sizeof(struct virtio_net_hdr) + LB_MAX_PACKET];
    const tunnel *self = LB_CONTAINER(tap, tunnel, tap);
    for (ssize_t size; (size = read(tap->fd, packet, sizeof packet)) > 0;)
        lb_sync_put(self->channel, (lb_sync_header){.kind = LB_SYNC_TUNNEL, .size = (size_t)size},
                    packet);
    lb_sync_flush(self->channel);
}

static void on_packet(void *context, lb_sync_header header, const void *packet)
{
    const tunnel *self = context;
    self->keeper->must_look = true;
    if (write(self->tap.fd, packet, header.size) < 0)
        lb_log("a packet of the management network is lost: %s", strerror(errno));
}

void lb_tunnel_open(lb_keeper *keeper, lb_sync_channel *channel, int tap)
{
    tunnel *self = lb_malloc(sizeof *self);
    *self = (tunnel){{tap, on_readable}, keeper, channel};
    lb_sync_handle(channel, LB_SYNC_TUNNEL, on_packet, self);
    lb_keeper_watch(keeper, &self->tap, EPOLLIN);
}
