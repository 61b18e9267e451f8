#include "testbed/init/bpf_program.h"

#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    _Alignas(struct nlmsghdr) char bytes[1024];
} message;

void lb_bpf_add(lb_bpf_program *program, int code, int target, int source, int offset, int constant)
{
    assert(program->count < LB_BPF_MAX_INSTRUCTIONS);
    program->code[program->count++] =
        (struct bpf_insn){(uint8_t)code, target & 15, source & 15, (int16_t)offset, constant};
}

void lb_bpf_label(lb_bpf_program *program, int label)
{
    program->labels[label] = program->count;
}

static bool is_jump(uint8_t code)
{
    return (BPF_CLASS(code) == BPF_JMP || BPF_CLASS(code) == BPF_JMP32) &&
           BPF_OP(code) != BPF_CALL && BPF_OP(code) != BPF_EXIT;
}

int lb_bpf_load(const lb_bpf_program *program)
{
    lb_bpf_program linked = *program;
    for (size_t i = 0; i < linked.count; i++)
        if (is_jump(linked.code[i].code))
            linked.code[i].off = (int16_t)(linked.labels[linked.code[i].off] - i - 1);
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_SCHED_CLS;
    request.insns = (uintptr_t)linked.code;
    request.insn_cnt = (uint32_t)linked.count;
    request.license = (uintptr_t) "";
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
}

static struct nlmsghdr *begin(message *room, uint16_t type, struct tcmsg place, const char *kind)
{
    struct nlmsghdr *header = mnl_nlmsg_put_header(room->bytes);
    header->nlmsg_type = type;
    header->nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_EXCL | NLM_F_ACK;
    *(struct tcmsg *)mnl_nlmsg_put_extra_header(header, sizeof place) = place;
    mnl_attr_put_strz(header, TCA_KIND, kind);
    return header;
}

static bool ask(struct mnl_socket *kernel, const struct nlmsghdr *request)
{
    message reply;
    ssize_t size = mnl_socket_sendto(kernel, request, request->nlmsg_len) > 0
                       ? mnl_socket_recvfrom(kernel, reply.bytes, sizeof reply.bytes)
                       : -1;
    return size > 0 && mnl_cb_run(reply.bytes, (size_t)size, 0, 0, NULL, NULL) != MNL_CB_ERROR;
}

static bool add_hooks(struct mnl_socket *kernel, int interface)
{
    struct tcmsg place = {.tcm_ifindex = interface,
                          .tcm_handle = TC_H_MAKE(TC_H_CLSACT, 0),
                          .tcm_parent = TC_H_CLSACT};
    return ask(kernel, begin(&(message){0}, RTM_NEWQDISC, place, "clsact"));
}

static bool add_filter(struct mnl_socket *kernel, int interface, uint32_t hook, int program)
{
    struct tcmsg place = {.tcm_ifindex = interface,
                          .tcm_parent = TC_H_MAKE(TC_H_CLSACT, hook),
                          .tcm_info = htons(ETH_P_ALL)};
    message room = {0};
    struct nlmsghdr *header = begin(&room, RTM_NEWTFILTER, place, "bpf");
    struct nlattr *options = mnl_attr_nest_start(header, TCA_OPTIONS);
    mnl_attr_put_u32(header, TCA_BPF_FD, (uint32_t)program);
    mnl_attr_put_u32(header, TCA_BPF_FLAGS, TCA_BPF_FLAG_ACT_DIRECT);
    mnl_attr_nest_end(header, options);
    return ask(kernel, header);
}

bool lb_bpf_attach(int ingress, int egress)
{
    struct mnl_socket *kernel = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
    struct if_nameindex *all = kernel ? if_nameindex() : NULL;
    bool attached = all;
    for (const struct if_nameindex *each = all; attached && each->if_index; each++) {
        int interface = (int)each->if_index;
        attached = add_hooks(kernel, interface) &&
                   add_filter(kernel, interface, TC_H_MIN_INGRESS, ingress) &&
                   add_filter(kernel, interface, TC_H_MIN_EGRESS, egress);
    }
    int cause = errno;
    if (all)
        if_freenameindex(all);
    if (kernel)
        mnl_socket_close(kernel);
    errno = cause;
    return attached;
}
