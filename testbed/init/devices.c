#include "testbed/init/devices.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/files.h"

#define MAX_MEGABITS 1000000 /* a second; what an unlimited link states */

static bool change_flags(void *context)
{
    struct ifreq *request = context;
    short wanted = request->ifr_flags;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool changed = ioctl(fd, SIOCGIFFLAGS, request) == 0;
    request->ifr_flags = (short)((request->ifr_flags & ~IFF_UP) | wanted);
    changed = changed && ioctl(fd, SIOCSIFFLAGS, request) == 0;
    lb_close(&fd);
    return changed;
}

bool lb_devices_set_up(int network, const char *name, bool up, lb_error *error)
{
    struct ifreq request = {.ifr_flags = up ? IFF_UP : 0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    return lb_in_network(network, change_flags, &request) ||
           lb_fail(error, "cannot change the interface %s: %s", name, strerror(errno));
}

static bool ask_ethtool(void *context)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool done = ioctl(fd, SIOCETHTOOL, context) == 0;
    lb_close(&fd);
    return done;
}

bool lb_devices_state_speed(int network, const char *name, uint64_t rate, lb_error *error)
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_SSET, .duplex = DUPLEX_FULL};
    ethtool_cmd_speed_set(&settings, rate ? (uint32_t)howmany(rate, 1000000) : MAX_MEGABITS);
    struct ifreq request = {.ifr_data = (void *)&settings};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    return lb_in_network(network, ask_ethtool, &request) ||
           lb_fail(error, "cannot set the speed of the interface %s: %s", name, strerror(errno));
}

typedef struct {
    struct ifreq request;
    int fd;
} tap;

static bool open_tap(void *context)
{
    tap *made = context;
    made->fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    return made->fd >= 0 && ioctl(made->fd, TUNSETIFF, &made->request) == 0;
}

int lb_devices_open_tap(int network, const char *name, bool offloads, lb_error *error)
{
    tap made = {.request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR, .fd = -1};
    snprintf(made.request.ifr_name, sizeof made.request.ifr_name, "%s", name);
    if (!lb_in_network(network, open_tap, &made) ||
        ioctl(made.fd, TUNSETOFFLOAD, offloads ? TUN_F_CSUM | TUN_F_TSO4 : 0) < 0) {
        lb_fail(error, "cannot open the tap device %s: %s", name, strerror(errno));
        lb_close(&made.fd);
    }
    return made.fd;
}

typedef struct {
    const char *name;
    int fd;
} listening;

static bool open_listener(void *context)
{
    listening *self = context;
    struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                  .sll_protocol = htons(ETH_P_ALL),
                                  .sll_ifindex = (int)if_nametoindex(self->name)};
    self->fd = address.sll_ifindex ? socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0) : -1;
    const int room = 16 * 1024 * 1024; /* Only root gets more than net.core.rmem_max. */
    if (setsockopt(self->fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room) < 0)
        setsockopt(self->fd, SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
    setsockopt(self->fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &(int){1}, sizeof(int));
    return self->fd >= 0 && bind(self->fd, (struct sockaddr *)&address, sizeof address) == 0;
}

int lb_devices_listen(int network, const char *name, lb_error *error)
{
    listening self = {name, -1};
    if (!lb_in_network(network, open_listener, &self)) {
        lb_fail(error, "cannot listen on %s: %s", name, strerror(errno));
        lb_close(&self.fd);
    }
    return self.fd;
}
