#include "testbed/cluster/datapath.h"

#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/openvswitch.h>
#include <string.h>
#include <unistd.h>

#include "common/capabilities.h"
#include "common/printable.h"

const char *lb_datapath_name(lb_datapath datapath)
{
    return datapath == LB_DATAPATH_KERNEL ? "kernel" : "userspace";
}

static int on_family(const struct nlmsghdr *message, void *data)
{
    const struct nlattr *attribute = NULL;
    mnl_attr_for_each (attribute, message, sizeof(struct genlmsghdr))
        if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
            *(uint16_t *)data = mnl_attr_get_u16(attribute);
    return MNL_CB_STOP;
}

uint16_t lb_datapath_family(void)
{
    struct mnl_socket *socket = mnl_socket_open(NETLINK_GENERIC);
    if (!socket)
        return 0;
    _Alignas(struct nlmsghdr) char buffer[4096];
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    request->nlmsg_type = GENL_ID_CTRL;
    request->nlmsg_flags = NLM_F_REQUEST;
    struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof *header);
    *header = (struct genlmsghdr){.cmd = CTRL_CMD_GETFAMILY, .version = 1};
    mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, OVS_DATAPATH_FAMILY);
    uint16_t family = 0;
    ssize_t size = mnl_socket_sendto(socket, request, request->nlmsg_len) < 0
                       ? -1
                       : mnl_socket_recvfrom(socket, buffer, sizeof buffer);
    if (size > 0)
        mnl_cb_run(buffer, (size_t)size, 0, 0, on_family, &family);
    mnl_socket_close(socket);
    return family;
}

bool lb_datapath_choose(const char *text, lb_datapath *datapath, lb_error *error)
{
    *datapath = LB_DATAPATH_USERSPACE;
    if (strcmp(text, "userspace") == 0)
        return true;
    bool insists = strcmp(text, "kernel") == 0;
    if (!insists && strcmp(text, "auto") != 0)
        return lb_bad_input(error, "there is no datapath '%s'; use auto, kernel or userspace",
                            LB_SHOWN(text));
    if ((insists || lb_is_privileged()) && lb_datapath_family())
        *datapath = LB_DATAPATH_KERNEL;
    return !insists || *datapath == LB_DATAPATH_KERNEL ||
           lb_fail(error, "this kernel has no Open vSwitch module; run `modprobe openvswitch` on "
                          "the machine itself, or use --datapath auto");
}

bool lb_datapath_check_tun(lb_error *error)
{
    int tun = open("/dev/net/tun", O_RDWR | O_CLOEXEC);
    if (tun < 0)
        return lb_fail(error, "cannot open /dev/net/tun: %s; %s", strerror(errno),
                       errno == EACCES
                           ? "have root run `chmod 666 /dev/net/tun`, which is its usual mode, or "
                             "use sudo"
                           : "have root run `modprobe tun`, or give the container `--device "
                             "/dev/net/tun`");
    close(tun);
    return true;
}

bool lb_datapath_check(lb_datapath datapath, lb_error *error)
{
    if (!lb_datapath_check_tun(error))
        return false;
    if (datapath == LB_DATAPATH_KERNEL)
        return true;
    int packets = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (packets < 0)
        return lb_fail(error, "cannot open a packet socket: %s; give the container NET_RAW",
                       strerror(errno));
    close(packets);
    return true;
}
