#include "transport/tcp/interface_speed.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#define LOCAL_BYTE_TIME 0.2 /* nanoseconds inside a host, which are those of the kernel's copies   \
                             */
#define LIFE (10 * LB_MILLISECOND)

static double stated_by(int fd, const char *name)
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    struct ifreq request = {.ifr_data = (void *)&settings};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    if (ioctl(fd, SIOCETHTOOL, &request) < 0)
        return 0;
    uint32_t megabits = ethtool_cmd_speed(&settings);
    return megabits == 0 || megabits == (uint32_t)SPEED_UNKNOWN ? 0 : 8000.0 / megabits;
}

static bool has_address(const struct ifaddrs *interface, uint32_t address)
{
    struct sockaddr_in ipv4;
    if (!interface->ifa_addr || interface->ifa_addr->sa_family != AF_INET)
        return false;
    memcpy(&ipv4, interface->ifa_addr, sizeof ipv4);
    return ipv4.sin_addr.s_addr == address;
}

static void find_name(lb_interface_speed *interface)
{
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) < 0)
        return;
    for (const struct ifaddrs *at = all; at; at = at->ifa_next)
        if (has_address(at, interface->address))
            snprintf(interface->name, sizeof interface->name, "%s", at->ifa_name);
    freeifaddrs(all);
}

double lb_interface_byte_time(lb_interface_speed *known, int fd, uint64_t addresses, lb_time now)
{
    uint32_t own = (uint32_t)(addresses >> 32);
    if (own == (uint32_t)addresses)
        return own ? LOCAL_BYTE_TIME : 0;
    if (own != known->address) {
        *known = (lb_interface_speed){.address = own};
        find_name(known);
    }
    if (now >= known->expires) {
        known->byte_time = stated_by(fd, known->name);
        known->expires = now + LIFE;
    }
    return known->byte_time;
}
