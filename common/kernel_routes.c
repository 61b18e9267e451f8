#include "common/kernel_routes.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common/network_namespace.h"

typedef struct {
    struct nlmsghdr header;
    union {
        struct {
            struct rtmsg route;
            struct rtattr first;
            uint32_t first_value;
        };
        struct nlmsgerr outcome;
        char room[1024];
    };
} message;

static bool open_socket(void *fd)
{
    return (*(int *)fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE)) >= 0;
}

int lb_kernel_routes_open(int network)
{
    int routes = -1;
    lb_in_network(network, open_socket, &routes);
    return routes;
}

int lb_kernel_routes_interface(int routes, const char *name)
{
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    return ioctl(routes, SIOCGIFINDEX, &request) == 0 ? request.ifr_ifindex : 0;
}

/* The kernel's reply takes the request's place. */
static bool exchange(int routes, message *both)
{
    if (send(routes, both, both->header.nlmsg_len, 0) < 0 ||
        recv(routes, both, sizeof *both, 0) < 0)
        return false;
    errno = both->header.nlmsg_type == NLMSG_ERROR ? -both->outcome.error : 0;
    return errno == 0;
}

/* Fetches the table's entry for the address. Returns where that has its interface, or NULL. */
static int *fetch(int routes, uint32_t address, message *entry)
{
    *entry = (message){
        .header = {.nlmsg_len = NLMSG_LENGTH(sizeof entry->route + RTA_LENGTH(sizeof address)),
                   .nlmsg_type = RTM_GETROUTE,
                   .nlmsg_flags = NLM_F_REQUEST},
        .route = {.rtm_family = AF_INET,
                  .rtm_dst_len = 32,
                  .rtm_flags = RTM_F_FIB_MATCH | RTM_F_LOOKUP_TABLE},
        .first = {RTA_LENGTH(sizeof address), RTA_DST},
        .first_value = htonl(address)};
    if (!exchange(routes, entry))
        return NULL;
    int rest = (int)RTM_PAYLOAD(&entry->header);
    for (struct rtattr *each = (void *)(entry->room + sizeof entry->route); RTA_OK(each, rest);
         each = RTA_NEXT(each, rest))
        if (each->rta_type == RTA_OIF)
            return RTA_DATA(each);
    errno = ENETUNREACH;
    return NULL;
}

int lb_kernel_routes_find(int routes, uint32_t address)
{
    message entry;
    const int *interface = fetch(routes, address, &entry);
    return interface ? *interface : 0;
}

bool lb_kernel_routes_move(int routes, uint32_t address, int interface)
{
    message entry;
    int *present = fetch(routes, address, &entry);
    if (!present || *present == interface)
        return present;
    *present = interface;
    entry.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_REPLACE | NLM_F_ACK;
    entry.route.rtm_flags &= RTNH_F_ONLINK;
    return exchange(routes, &entry);
}
