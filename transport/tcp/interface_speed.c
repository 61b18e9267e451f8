#include "transport/tcp/interface_speed.h"

#include <linux/ethtool.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include "common/descriptors.h"
#include "common/kernel_routes.h"

#define LOCAL_BYTE_TIME 0.2 /* nanoseconds of the kernel's copies inside a host */
#define SPEED_LIFE (10 * LB_MILLISECOND)
#define ROUTE_LIFE (200 * LB_MILLISECOND) /* Asking costs more, and is done for each peer. */

static double stated_by(int fd, int index)
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    struct ifreq request = {.ifr_ifindex = index};
    if (ioctl(fd, SIOCGIFNAME, &request) < 0)
        return 0;
    request.ifr_data = (void *)&settings;
    if (ioctl(fd, SIOCETHTOOL, &request) < 0)
        return 0;
    uint32_t megabits = ethtool_cmd_speed(&settings);
    return megabits == 0 || megabits == (uint32_t)SPEED_UNKNOWN ? 0 : 8000.0 / megabits;
}

/* Not always the interface that has the socket's own address. */
static int interface_towards(uint32_t address)
{
    int routes = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    int index = routes < 0 ? 0 : lb_kernel_routes_find(routes, ntohl(address));
    lb_close(&routes);
    return index;
}

double lb_interface_byte_time(lb_interface_speed *known, lb_way_out *way, int fd, lb_time now)
{
    uint32_t peer = (uint32_t)way->addresses;
    if (peer == way->addresses >> 32)
        return peer ? LOCAL_BYTE_TIME : 0;
    if (now >= way->expires) {
        way->index = interface_towards(peer);
        way->expires = now + ROUTE_LIFE;
    }
    if (way->index != known->index || now >= known->expires)
        *known = (lb_interface_speed){way->index, stated_by(fd, way->index), now + SPEED_LIFE};
    return known->byte_time;
}
