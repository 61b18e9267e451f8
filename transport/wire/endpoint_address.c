#include "transport/wire/endpoint_address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/memory.h"

static bool parse_subnet(char *text, lb_address *subnet)
{
    char *slash = strchr(text, '/');
    unsigned long bits = 32;
    if (slash) {
        char *end = NULL;
        bits = strtoul(slash + 1, &end, 10);
        if (end == slash + 1 || *end || bits > 32)
            return false;
        *slash = '\0';
    }
    struct in_addr wire;
    if (inet_pton(AF_INET, text, &wire) != 1)
        return false;
    *subnet = (lb_address){ntohl(wire.s_addr), bits ? UINT32_MAX << (32 - bits) : 0};
    return true;
}

static bool in_subnet(uint32_t address, lb_address subnet)
{
    return ((address ^ subnet.address) & subnet.mask) == 0;
}

static bool is_listed(const char *list, const char *name, uint32_t address, bool *listed,
                      lb_error *error)
{
    char *copy = lb_strdup(list ? list : "");
    char *rest = NULL;
    bool valid = true;
    *listed = false;
    for (char *item = strtok_r(copy, ", ", &rest); item && valid;
         item = strtok_r(NULL, ", ", &rest)) {
        lb_address subnet = {0};
        if (!strchr(item, '/') && item[strspn(item, "0123456789.")]) {
            *listed |= strcmp(item, name) == 0;
            continue;
        }
        valid = parse_subnet(item, &subnet);
        *listed |= valid && in_subnet(address, subnet);
    }
    free(copy);
    return valid || lb_bad_input(error,
                                 "the interface list \"%s\" has a malformed subnet; "
                                 "write names and subnets as in eth0,10.1.0.0/16",
                                 list);
}

static uint32_t ipv4_of(const struct sockaddr *address)
{
    struct sockaddr_in ipv4;
    memcpy(&ipv4, address, sizeof ipv4);
    return ntohl(ipv4.sin_addr.s_addr);
}

static bool add_addresses(lb_endpoint_address *endpoint, const struct ifaddrs *all,
                          bool with_loopback, const char *include, const char *exclude,
                          lb_error *error)
{
    for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
        if (!at->ifa_addr || at->ifa_addr->sa_family != AF_INET || !(at->ifa_flags & IFF_UP))
            continue;
        lb_address found = {ipv4_of(at->ifa_addr), ipv4_of(at->ifa_netmask)};
        bool included = false;
        bool excluded = false;
        if (!is_listed(include, at->ifa_name, found.address, &included, error) ||
            !is_listed(exclude, at->ifa_name, found.address, &excluded, error))
            return false;
        if (!include || !*include)
            included = with_loopback || !(at->ifa_flags & IFF_LOOPBACK);
        if (included && !excluded && endpoint->address_count < LB_MAX_ADDRESSES)
            endpoint->addresses[endpoint->address_count++] = found;
    }
    return true;
}

bool lb_endpoint_address_make(lb_endpoint_address *endpoint, lb_name name, const char *include,
                              const char *exclude, lb_error *error)
{
    *endpoint = (lb_endpoint_address){.name = name};
    struct ifaddrs *all = NULL;
    if (gethostname(endpoint->host, sizeof endpoint->host - 1) < 0 ||
        getrandom(endpoint->secret, sizeof endpoint->secret, 0) != sizeof endpoint->secret ||
        getifaddrs(&all) < 0)
        return lb_fail(error, "cannot learn this host's name and addresses: %s", strerror(errno));
    bool listed =
        add_addresses(endpoint, all, false, include, exclude, error) &&
        (endpoint->address_count || add_addresses(endpoint, all, true, include, exclude, error));
    freeifaddrs(all);
    if (listed && !endpoint->address_count)
        return lb_bad_input(
            error,
            "%s has no IPv4 interface that is up, in the include list \"%s\" and not "
            "in the exclude list \"%s\"; `ip address` there shows what it has",
            endpoint->host, include ? include : "", exclude ? exclude : "");
    return listed;
}

/* An address that both have, such as that of a Docker bridge, leads to the peer only if the two
 * share a host. So it comes last, and one on a common subnet comes first. */
static int preference_of(const lb_endpoint_address *own, uint32_t address)
{
    int preference = 1;
    for (size_t i = 0; i < own->address_count; i++) {
        if (address == own->addresses[i].address)
            return 0;
        if (in_subnet(address, own->addresses[i]))
            preference = 2;
    }
    return preference;
}

size_t lb_endpoint_address_candidates(const lb_endpoint_address *own,
                                      const lb_endpoint_address *peer,
                                      uint32_t candidates[LB_MAX_ADDRESSES])
{
    size_t count = 0;
    for (int preference = 2; preference >= 0; preference--)
        for (size_t i = 0; i < peer->address_count && i < LB_MAX_ADDRESSES; i++)
            if (preference_of(own, peer->addresses[i].address) == preference)
                candidates[count++] = peer->addresses[i].address;
    return count;
}
