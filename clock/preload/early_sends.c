#include "clock/preload/early_sends.h"

#include <linux/sockios.h>
#include <netinet/in.h>

#include "clock/preload/descriptors.h"
#include "clock/preload/turns.h"

#define MAX_LEAD (50 * LB_MICROSECOND)
#define KNOWN 251

typedef struct {
    int fd;
    uint32_t generation;
    lb_tcp_ends ends; /* all 0 unless it is TCP over the emulated links */
    lb_time sent;     /* the beginning of the last turn that wrote to it */
} connection;

static connection connections[KNOWN];

static lb_tcp_ends ends_of(int fd)
{
    int protocol = 0;
    struct sockaddr_in local = {0};
    struct sockaddr_in remote = {0};
    lb_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PROTOCOL, &protocol,
               &(socklen_t){sizeof protocol});
    lb_syscall(SYS_getsockname, fd, &local, &(socklen_t){sizeof local});
    lb_syscall(SYS_getpeername, fd, &remote, &(socklen_t){sizeof remote});
    lb_tcp_ends ends = {ntohl(local.sin_addr.s_addr), ntohl(remote.sin_addr.s_addr),
                        ntohs(local.sin_port), ntohs(remote.sin_port)};
    bool is_emulated = protocol == IPPROTO_TCP && remote.sin_family == AF_INET &&
                       ends.remote >> 16 == LB_PACKET_NETWORK_PREFIX &&
                       (ends.remote & UINT16_MAX) != lb_process.domain + 1;
    return is_emulated ? ends : (lb_tcp_ends){0};
}

/* One that takes another's place in the table may have been written to in this turn. */
static connection *connection_of(int fd)
{
    connection *known = &connections[(unsigned)fd % KNOWN];
    if (known->fd != fd || known->generation != lb_descriptor_generation(fd) || !known->sent)
        *known = (connection){fd, lb_descriptor_generation(fd), ends_of(fd), lb_self.turn_began};
    return known;
}

static bool has_unsent_data(int fd)
{
    int size = 0;
    return lb_syscall(SYS_ioctl, fd, SIOCOUTQNSD, &size) < 0 || size > 0;
}

/* The timekeeper would hold all of the connection's packets. So there must be no earlier ones, from
 * this turn or from before it. */
static bool send_early(const connection *to)
{
    lb_time lead = lb_self.work - lb_self.work_at_turn;
    if (!lead || lead > MAX_LEAD || !lb_self.slot->has_own_core || !to->ends.remote ||
        to->sent == lb_self.turn_began || has_unsent_data(to->fd))
        return false;
    lb_early_send *all = lb_process.part->early_sends[lb_process.domain];
    lb_early_send *spare = NULL;
    for (lb_early_send *one = all; one < all + LB_MAX_EARLY_SENDS; one++)
        spare = one->time < lb_self.turn_began ? one : spare;
    if (!spare)
        return false;
    spare->ends = to->ends;
    spare->time = lb_thread_now();
    return true;
}

/* Real time decides whether a thread still has its turn, and in rare cases that shifts a packet.
 * So runs with free computation, which repeat exactly, always wait. */
void lb_prepare_send(int fd)
{
    bool is_charged = lb_process.speed > 0;
    if (!is_charged || !lb_self.library_depth || !lb_self.has_turn ||
        !send_early(connection_of(fd)))
        lb_take_turn();
    if (is_charged)
        connection_of(fd)->sent = lb_self.turn_began;
}
