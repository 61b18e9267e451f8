#include "testbed/init/interfaces.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/openvswitch.h>
#include <linux/packet_diag.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "testbed/datapath.h"
#include "testbed/files.h"
#include "testbed/init/devices.h"
#include "testbed/words.h"

enum {
    BUFFER_SIZE = 32768
};

typedef struct {
    json_t *by_name;
    json_t *by_index; /* the same entries */
    lb_drops drops;
} tally;

typedef struct {
    struct genlmsghdr generic;
    struct ovs_header datapath;
} module_header;

/* Copies an attribute's payload, which older and newer kernels make shorter and longer.
 * Returns the number of bytes. */
static size_t read_among(const void *first, const char *end, uint16_t type, void *into, size_t size)
{
    for (const struct nlattr *attribute = first;
         mnl_attr_ok(attribute, (int)(end - (const char *)attribute));
         attribute = mnl_attr_next(attribute)) {
        size_t length = mnl_attr_get_payload_len(attribute);
        if (mnl_attr_get_type(attribute) == type) {
            memcpy(into, mnl_attr_get_payload(attribute), length < size ? length : size);
            return length < size ? length : size;
        }
    }
    return 0;
}

static size_t read_attribute(const struct nlmsghdr *message, size_t header_size, uint16_t type,
                             void *into, size_t size)
{
    return read_among(mnl_nlmsg_get_payload_offset(message, header_size),
                      mnl_nlmsg_get_payload_tail(message), type, into, size);
}

static void add(tally *counted, unsigned index, const char *key, long long amount)
{
    json_t *entry = json_object_get(counted->by_index, lb_path_of("%u", index).text);
    json_object_set_new(entry, key, json_integer(lb_json_integer(entry, key) + amount));
}

static int on_interface(const struct nlmsghdr *message, void *data)
{
    tally *counted = data;
    const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
    char name[32] = "";
    struct rtnl_link_stats64 is = {0};
    read_attribute(message, sizeof *header, IFLA_IFNAME, name, sizeof name - 1);
    read_attribute(message, sizeof *header, IFLA_STATS64, &is, sizeof is);
    json_t *entry = json_pack("{sI sI sI sI sI sI}", "rx_bytes", is.rx_bytes, "rx_packets",
                              is.rx_packets, "rx_dropped", is.rx_dropped, "tx_bytes", is.tx_bytes,
                              "tx_packets", is.tx_packets, "tx_dropped", is.tx_dropped);
    json_object_set(counted->by_name, name, entry);
    json_object_set_new(counted->by_index, lb_path_of("%d", header->ifi_index).text, entry);
    return MNL_CB_OK;
}

static long long bucket_rate(const struct nlmsghdr *message)
{
    _Alignas(struct nlattr) char options[256];
    size_t size =
        read_attribute(message, sizeof(struct tcmsg), TCA_OPTIONS, options, sizeof options);
    struct tc_tbf_qopt bucket = {0};
    long long wide = 0;
    read_among(options, options + size, TCA_TBF_PARMS, &bucket, sizeof bucket);
    read_among(options, options + size, TCA_TBF_RATE64, &wide, sizeof wide);
    return wide ? wide : bucket.rate.rate;
}

static int on_queue(const struct nlmsghdr *message, void *data)
{
    const struct tcmsg *header = mnl_nlmsg_get_payload(message);
    struct tc_stats statistics = {0};
    read_attribute(message, sizeof *header, TCA_STATS, &statistics, sizeof statistics);
    char kind[16] = "";
    read_attribute(message, sizeof *header, TCA_KIND, kind, sizeof kind - 1);
    if (strcmp(kind, "tbf") == 0) {
        add(data, (unsigned)header->tcm_ifindex, "bucket_rate", bucket_rate(message));
        add(data, (unsigned)header->tcm_ifindex, "bucket_sent", (long long)statistics.bytes);
        add(data, (unsigned)header->tcm_ifindex, "bucket_queued", statistics.backlog);
    }
    if (header->tcm_parent == TC_H_ROOT)
        add(data, (unsigned)header->tcm_ifindex, "queue_drops", statistics.drops);
    return MNL_CB_OK;
}

static int on_socket(const struct nlmsghdr *message, void *data)
{
    struct packet_diag_info info = {0};
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    size_t header_size = sizeof(struct packet_diag_msg);
    read_attribute(message, header_size, PACKET_DIAG_INFO, &info, sizeof info);
    read_attribute(message, header_size, PACKET_DIAG_MEMINFO, memory, sizeof memory);
    add(data, info.pdi_index, "socket_drops", memory[SK_MEMINFO_DROPS]);
    return MNL_CB_OK;
}

/* The module asks the daemon about a flow's first packets. */
static int on_datapath(const struct nlmsghdr *message, void *data)
{
    const module_header *header = mnl_nlmsg_get_payload(message);
    struct ovs_dp_stats statistics = {0};
    read_attribute(message, sizeof *header, OVS_DP_ATTR_STATS, &statistics, sizeof statistics);
    add(data, (unsigned)header->datapath.dp_ifindex, "socket_drops", (long long)statistics.n_lost);
    return MNL_CB_OK;
}

static bool dump(int bus, uint16_t type, const void *header, size_t header_size, mnl_cb_t on_each,
                 tally *counted)
{
    struct mnl_socket *socket = mnl_socket_open(bus);
    if (!socket)
        return false;
    _Alignas(struct nlmsghdr) char buffer[BUFFER_SIZE];
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    request->nlmsg_type = type;
    request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
    memcpy(mnl_nlmsg_put_extra_header(request, header_size), header, header_size);
    int state =
        mnl_socket_sendto(socket, request, request->nlmsg_len) < 0 ? MNL_CB_ERROR : MNL_CB_OK;
    while (state == MNL_CB_OK) {
        ssize_t size = mnl_socket_recvfrom(socket, buffer, sizeof buffer);
        state = size < 0 ? MNL_CB_ERROR : mnl_cb_run(buffer, (size_t)size, 0, 0, on_each, counted);
    }
    mnl_socket_close(socket);
    return state == MNL_CB_STOP;
}

static bool count_here(void *context)
{
    tally *counted = context;
    const struct ifinfomsg interfaces = {0};
    const struct tcmsg queues = {0};
    const struct packet_diag_req sockets = {.sdiag_family = AF_PACKET,
                                            .pdiag_show = PACKET_SHOW_INFO | PACKET_SHOW_MEMINFO};
    const module_header datapaths = {.generic = {OVS_DP_CMD_GET, OVS_DATAPATH_VERSION, 0}};
    return dump(NETLINK_ROUTE, RTM_GETLINK, &interfaces, sizeof interfaces, on_interface,
                counted) &&
           dump(NETLINK_ROUTE, RTM_GETQDISC, &queues, sizeof queues, on_queue, counted) &&
           (counted->drops != LB_DROPS_OF_MODULE ||
            dump(NETLINK_GENERIC, lb_datapath_family(), &datapaths, sizeof datapaths, on_datapath,
                 counted)) &&
           (counted->drops != LB_DROPS_OF_SOCKETS ||
            dump(NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, &sockets, sizeof sockets, on_socket,
                 counted));
}

json_t *lb_interface_counters(int network, lb_drops drops, lb_error *error)
{
    tally counted = {json_object(), json_object(), drops};
    if (!lb_in_network(network, count_here, &counted)) {
        lb_fail(error, "cannot read the kernel's counters: %s%s", strerror(errno),
                errno == ENOENT ? "; load the module af_packet_diag" : "");
        json_decref(counted.by_name);
        counted.by_name = NULL;
    }
    json_decref(counted.by_index);
    return counted.by_name;
}

long long lb_backlog_drops(void)
{
    long long drops = 0;
    FILE *file = fopen("/proc/net/softnet_stat", "re");
    for (char line[256]; file && fgets(line, sizeof line, file);)
        drops += strtoll(line + strcspn(line, " "), NULL, 16);
    if (file)
        fclose(file);
    return drops;
}
