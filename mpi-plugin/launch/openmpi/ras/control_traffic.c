#include "mpi-plugin/launch/openmpi/ras/control_traffic.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/memory.h"
#include "topologies/model/topology.h"

/* A socket counts neither its answer to the first packet, nor what passes after it is closed. */
#define UNCOUNTED_PACKETS 3

static int *connections;
static size_t connection_count;

static bool is_of_host(struct sockaddr_in address)
{
    return address.sin_family == AF_INET &&
           ntohl(address.sin_addr.s_addr) - LB_MANAGEMENT_NETWORK - 1 < LB_MAX_HOSTS;
}

static bool joins_two_hosts(int fd)
{
    struct sockaddr_in own = {0};
    struct sockaddr_in peer = {0};
    return getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
           getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
           is_of_host(own) && is_of_host(peer) && peer.sin_addr.s_addr != own.sin_addr.s_addr;
}

/* Open MPI closes each connection as its daemon ends. A second descriptor keeps its counters. */
void lb_control_packets_keep(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    for (const struct dirent *each = NULL; descriptors && (each = readdir(descriptors));) {
        int fd = (int)strtol(each->d_name, NULL, 10);
        if (joins_two_hosts(fd)) {
            connections = lb_grown(connections, connection_count, sizeof *connections);
            connections[connection_count++] = fd;
        }
    }
    if (descriptors)
        closedir(descriptors);
    for (size_t i = 0; i < connection_count; i++)
        connections[i] = fcntl(connections[i], F_DUPFD_CLOEXEC, 0);
}

long long lb_control_packets_finish(void)
{
    long long packets = 0;
    for (; connection_count > 0; connection_count--) {
        int fd = connections[connection_count - 1];
        struct tcp_info counters = {0};
        if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &counters, &(socklen_t){sizeof counters}) == 0)
            packets +=
                (long long)counters.tcpi_segs_in + counters.tcpi_segs_out + UNCOUNTED_PACKETS;
        close(fd);
    }
    free(connections);
    connections = NULL;
    return packets;
}
