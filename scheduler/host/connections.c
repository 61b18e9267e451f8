#include "scheduler/host/connections.h"

#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "topologies/model/topology.h"

enum { /* the kernel's states */
    ESTABLISHED = 1,
    SYN_SENT = 2,
    LISTENING = 10
};

static struct mnl_socket *kernel;
static int statistics;

/* Asks the kernel about one socket, or about all if `id` is NULL. */
static bool ask(const struct inet_diag_sockid *id, mnl_cb_t take, void *context)
{
    _Alignas(struct nlmsghdr) static char buffer[32768];
    struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);
    header->nlmsg_type = SOCK_DIAG_BY_FAMILY;
    header->nlmsg_flags = NLM_F_REQUEST | (id ? 0 : NLM_F_DUMP);
    struct inet_diag_req_v2 *request = mnl_nlmsg_put_extra_header(header, sizeof *request);
    *request =
        (struct inet_diag_req_v2){.sdiag_family = AF_INET,
                                  .sdiag_protocol = IPPROTO_TCP,
                                  .idiag_ext = id ? 1 << (INET_DIAG_INFO - 1) : 0,
                                  .idiag_states = 1 << ESTABLISHED | 1 << SYN_SENT | 1 << LISTENING,
                                  .id = id ? *id : (struct inet_diag_sockid){0}};
    int result = mnl_socket_sendto(kernel, header, header->nlmsg_len) > 0 ? MNL_CB_OK : -1;
    for (bool more = true; more && result == MNL_CB_OK; more = !id) {
        ssize_t size = mnl_socket_recvfrom(kernel, buffer, sizeof buffer);
        result = size > 0 ? mnl_cb_run(buffer, (size_t)size, 0, 0, take, context) : -1;
    }
    return result >= 0;
}

bool lb_connections_prepare(lb_error *error)
{
    kernel = mnl_socket_open2(NETLINK_SOCK_DIAG, SOCK_CLOEXEC);
    statistics = open("/proc/self/net/snmp", O_RDONLY | O_CLOEXEC);
    return (kernel && statistics >= 0 && ask(NULL, NULL, NULL)) ||
           lb_fail(error, "cannot ask the kernel about TCP connections: %s; modprobe tcp_diag",
                   strerror(errno));
}

bool lb_connections_are_stale(lb_connections *connections)
{
    char text[4096] = "";
    char *at = pread(statistics, text, sizeof text - 1, 0) > 0 ? strstr(text, "\nTcp: 1") : NULL;
    if (!at)
        return true;
    at += strlen("\nTcp:");
    uint64_t openings = 0;
    for (int field = 1; field <= 6; field++) { /* the last two are active and passive opens */
        uint64_t value = strtoull(at, &at, 10);
        openings += field >= 5 ? value : 0;
    }
    bool stale = openings != connections->openings;
    connections->openings = openings;
    return stale;
}

typedef struct {
    lb_connections *found;
    const ino_t *inodes;
    size_t count;
    uint16_t *ports; /* that the job listens on */
    size_t port_count;
} search;

static bool is_emulated(uint32_t address)
{
    return address >> 24 == LB_TREE_NETWORK >> 24 &&
           address >> LB_NETWORK_PREFIX != LB_MANAGEMENT_NETWORK >> LB_NETWORK_PREFIX;
}

/* A connection that has not been accepted yet has no inode, so it is known by its listener's port.
 * The kernel lists the listeners first. */
static int take_socket(const struct nlmsghdr *header, void *context)
{
    search *self = context;
    const struct inet_diag_msg *socket = mnl_nlmsg_get_payload(header);
    bool ours = false;
    for (size_t i = 0; i < self->count; i++)
        ours |= self->inodes[i] == socket->idiag_inode;
    for (size_t i = 0; i < self->port_count && !socket->idiag_inode; i++)
        ours |= self->ports[i] == socket->id.idiag_sport;
    lb_connections *found = self->found;
    if (ours && socket->idiag_state == LISTENING) {
        self->ports = lb_grown(self->ports, self->port_count, sizeof *self->ports);
        self->ports[self->port_count++] = socket->id.idiag_sport;
    } else if (ours && is_emulated(ntohl(socket->id.idiag_src[0]))) {
        found->all = lb_grown(found->all, found->count, sizeof *found->all);
        found->all[found->count++] = socket->id;
    }
    return MNL_CB_OK;
}

void lb_connections_find(lb_connections *connections, const ino_t *inodes, size_t count)
{
    free(connections->all);
    *connections = (lb_connections){.openings = connections->openings};
    search self = {connections, inodes, count, NULL, 0};
    ask(NULL, take_socket, &self);
    free(self.ports);
}

static lb_time round_trip_of(const struct inet_diag_sockid *id)
{
    struct sockaddr_in local = {.sin_port = id->idiag_sport, .sin_addr.s_addr = id->idiag_src[0]};
    struct sockaddr_in remote = {.sin_port = id->idiag_dport, .sin_addr.s_addr = id->idiag_dst[0]};
    return lb_virtual_time()->round_trip(&local, &remote);
}

static int take_flight(const struct nlmsghdr *header, void *sum)
{
    const struct inet_diag_msg *socket = mnl_nlmsg_get_payload(header);
    struct tcp_info info = {0};
    const struct nlattr *each = NULL;
    mnl_attr_for_each (each, header, sizeof *socket)
        if (mnl_attr_get_type(each) == INET_DIAG_INFO)
            memcpy(&info, mnl_attr_get_payload(each),
                   MIN(mnl_attr_get_payload_len(each), sizeof info));
    bool window_is_closed = !info.tcpi_unacked && info.tcpi_snd_wnd < info.tcpi_snd_mss;
    if (socket->idiag_state == SYN_SENT) /* The SYN counts as a byte that has not arrived. */
        lb_flight_add(sum, &(lb_flight){.sent = 1, .unacknowledged = 1});
    else if (socket->idiag_state == ESTABLISHED)
        lb_flight_add(sum, &(lb_flight){(int64_t)(info.tcpi_bytes_sent - info.tcpi_bytes_retrans),
                                        (int64_t)info.tcpi_bytes_received, info.tcpi_unacked > 0,
                                        info.tcpi_notsent_bytes > 0,
                                        info.tcpi_notsent_bytes > 0 && !window_is_closed,
                                        info.tcpi_unacked ? round_trip_of(&socket->id) : 0});
    return MNL_CB_OK;
}

lb_flight lb_connections_flight(const lb_connections *connections)
{
    lb_flight sum = {0};
    for (size_t i = 0; i < connections->count; i++)
        ask(&connections->all[i], take_flight, &sum);
    return sum;
}
