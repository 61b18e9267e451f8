#include "testbed/init/socket_filter.h"

#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/pkt_cls.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>

#include "common/abi/user_stamp.h"
#include "common/descriptors.h"
#include "common/membership.h"
#include "common/network_namespace.h"
#include "testbed/init/bpf_program.h"

#define FIELD(name) ((int)offsetof(struct __sk_buff, name))
#define PLAIN_IPV4 0x45 /* the version, and the length of a header without options */
#define LOOPBACK_INDEX 1
#define FIRST_MULTICAST 0xe0000000
#define HIGHEST_BIT 0x8000

enum { /* offsets in a frame */
    VERSION = ETH_HLEN,
    FRAGMENT = ETH_HLEN + offsetof(struct ip, ip_off),
    CARRIED = ETH_HLEN + offsetof(struct ip, ip_p), /* the protocol */
    ENDS = ETH_HLEN + offsetof(struct ip, ip_src),  /* both addresses, and then both ports */
    DESTINATION = ETH_HLEN + offsetof(struct ip, ip_dst),
    TCP_HEADER = ETH_HLEN + sizeof(struct ip),
    SEQUENCE = TCP_HEADER + offsetof(struct tcphdr, th_seq),
    ACKNOWLEDGED = TCP_HEADER + offsetof(struct tcphdr, th_ack),
    FLAGS = TCP_HEADER + offsetof(struct tcphdr, th_flags) - 1, /* of 16 bits */
    CHECKSUM = TCP_HEADER + offsetof(struct tcphdr, th_sum),
};

enum { /* registers; a call takes its arguments from the first on, and spoils all but the last five
        */
    RESULT,
    FIRST,
    SECOND,
    THIRD,
    FOURTH,
    FIFTH,
    PACKET,
    PROTOCOL,
    USER,
    SOCKET,
    STACK
};

enum {
    SCRATCH = -16 /* on the stack */
};

enum { /* labels */
    PASS,
    DROP,
    OPENS,
    HAS_USER,
    IS_LOCAL,
    IS_UDP,
    HAS_SOCKET,
    REFUSE,
    IS_ANSWER
};

typedef lb_bpf_program program;

static void set(program *to, int target, int constant)
{
    lb_bpf_add(to, BPF_ALU64 | BPF_MOV | BPF_K, target, 0, 0, constant);
}

static void copy(program *to, int target, int source)
{
    lb_bpf_add(to, BPF_ALU64 | BPF_MOV | BPF_X, target, source, 0, 0);
}

static void calculate(program *to, int target, int operation, int constant)
{
    lb_bpf_add(to, BPF_ALU | operation | BPF_K, target, 0, 0, constant);
}

static void to_network_order(program *to, int target, int bits)
{
    lb_bpf_add(to, BPF_ALU | BPF_END | BPF_TO_BE, target, 0, 0, bits);
}

static void load(program *to, int size, int target, int base, int offset)
{
    lb_bpf_add(to, BPF_LDX | BPF_MEM | size, target, base, offset, 0);
}

static void store(program *to, int size, int base, int offset, int source)
{
    lb_bpf_add(to, BPF_STX | BPF_MEM | size, base, source, offset, 0);
}

/* Into RESULT, in host byte order. It spoils registers as a call does. */
static void read_frame(program *to, int size, int offset)
{
    lb_bpf_add(to, BPF_LD | BPF_ABS | size, 0, 0, 0, offset);
}

static void jump_if(program *to, int tested, int relation, int constant, int label)
{
    lb_bpf_add(to, BPF_JMP32 | relation | BPF_K, tested, 0, label, constant);
}

static void jump_if_null(program *to, int pointer, int label)
{
    lb_bpf_add(to, BPF_JMP | BPF_JEQ | BPF_K, pointer, 0, label, 0);
}

static void jump(program *to, int label)
{
    lb_bpf_add(to, BPF_JMP | BPF_JA, 0, 0, label, 0);
}

/* The other arguments are in their registers. */
static void call(program *to, enum bpf_func_id function, int first)
{
    copy(to, FIRST, first);
    lb_bpf_add(to, BPF_JMP | BPF_CALL, 0, 0, 0, (int)function);
}

static void point_to_stack(program *to, int target, int offset)
{
    copy(to, target, STACK);
    lb_bpf_add(to, BPF_ALU64 | BPF_ADD, target, 0, 0, offset);
}

/* Between the frame and the stack. */
static void move_bytes(program *to, enum bpf_func_id function, int in_frame, int on_stack, int size)
{
    set(to, SECOND, in_frame);
    point_to_stack(to, THIRD, on_stack);
    set(to, FOURTH, size);
    set(to, FIFTH, 0);
    call(to, function, PACKET);
    jump_if(to, RESULT, BPF_JNE, 0, DROP);
}

/* Inverts some of the 16 bits at an offset in TCP's header. */
static void invert(program *to, int offset, int bits)
{
    read_frame(to, BPF_H, offset);
    copy(to, THIRD, RESULT);
    copy(to, FOURTH, RESULT);
    calculate(to, FOURTH, BPF_XOR, bits);
    to_network_order(to, THIRD, 16);
    to_network_order(to, FOURTH, 16);
    store(to, BPF_H, STACK, SCRATCH, FOURTH);
    set(to, SECOND, CHECKSUM);
    set(to, FIFTH, sizeof(uint16_t));
    call(to, BPF_FUNC_l4_csum_replace, PACKET);
    move_bytes(to, BPF_FUNC_skb_store_bytes, offset, SCRATCH, sizeof(uint16_t));
}

static void begin(program *to)
{
    copy(to, PACKET, FIRST);
    load(to, BPF_W, RESULT, PACKET, FIELD(protocol));
    jump_if(to, RESULT, BPF_JNE, htons(ETH_P_IP), PASS); /* The nodes have no IPv6. */
}

/* Goes on only with a packet that has a stamp, or needs one. */
static void select_openings(program *to)
{
    read_frame(to, BPF_B, CARRIED);
    copy(to, PROTOCOL, RESULT);
    jump_if(to, PROTOCOL, BPF_JEQ, IPPROTO_ICMP, PASS);
    read_frame(to, BPF_B, VERSION);
    jump_if(to, RESULT, BPF_JNE, PLAIN_IPV4, DROP);
    read_frame(to, BPF_H, FRAGMENT);
    jump_if(to, RESULT, BPF_JSET, IP_OFFMASK, PASS); /* It is of no use without the first. */
    jump_if(to, PROTOCOL, BPF_JEQ, IPPROTO_UDP, OPENS);
    jump_if(to, PROTOCOL, BPF_JNE, IPPROTO_TCP, DROP);
    read_frame(to, BPF_H, FLAGS);
    jump_if(to, RESULT, BPF_JSET, TH_SYN, OPENS);
    jump(to, PASS);
    lb_bpf_label(to, OPENS);
}

static int finish(program *to)
{
    lb_bpf_label(to, PASS);
    set(to, RESULT, TC_ACT_OK);
    lb_bpf_add(to, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
    lb_bpf_label(to, DROP);
    set(to, RESULT, TC_ACT_SHOT);
    lb_bpf_add(to, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
    return lb_bpf_load(to);
}

/* A forwarded packet has its user in its mark, inverted so that no mark stands for LB_NO_USER. */
static int load_stamper(void)
{
    program *to = &(program){0};
    begin(to);
    select_openings(to);
    load(to, BPF_W, USER, PACKET, FIELD(mark));
    calculate(to, USER, BPF_XOR, -1);
    load(to, BPF_DW, RESULT, PACKET, FIELD(sk));
    jump_if_null(to, RESULT, HAS_USER);
    call(to, BPF_FUNC_get_socket_uid, PACKET);
    copy(to, USER, RESULT);

    lb_bpf_label(to, HAS_USER);
    to_network_order(to, USER, 32);
    store(to, BPF_W, STACK, SCRATCH + 4, USER);
    set(to, RESULT, htons(LB_STAMP_PREFIX));
    store(to, BPF_H, STACK, SCRATCH + 2, RESULT);
    move_bytes(to, BPF_FUNC_skb_store_bytes, LB_STAMP_AT, SCRATCH + 2, ETH_ALEN);
    return finish(to);
}

static void select_local(program *to, uint16_t suffix)
{
    read_frame(to, BPF_W, DESTINATION);
    jump_if(to, RESULT, BPF_JGE, (int)FIRST_MULTICAST, DROP);
    calculate(to, RESULT, BPF_AND, UINT16_MAX);
    jump_if(to, RESULT, BPF_JEQ, UINT16_MAX, DROP); /* a broadcast */
    jump_if(to, RESULT, BPF_JEQ, suffix, IS_LOCAL);
    load(to, BPF_W, RESULT, PACKET, FIELD(ifindex));
    jump_if(to, RESULT, BPF_JNE, LOOPBACK_INDEX, PASS);
    lb_bpf_label(to, IS_LOCAL);
}

/* A SYN can also reach a listener by way of an old connection in TIME-WAIT, which has no user. The
 * answer is then checked instead, and is never a cookie. */
static void find_socket(program *to)
{
    const int size = sizeof((struct bpf_sock_tuple *)0)->ipv4;
    move_bytes(to, BPF_FUNC_skb_load_bytes, ENDS, SCRATCH, size);
    point_to_stack(to, SECOND, SCRATCH);
    set(to, THIRD, size);
    set(to, FOURTH, (int)BPF_F_CURRENT_NETNS);
    set(to, FIFTH, 0);
    jump_if(to, PROTOCOL, BPF_JEQ, IPPROTO_UDP, IS_UDP);
    call(to, BPF_FUNC_skc_lookup_tcp, PACKET);
    jump_if_null(to, RESULT, PASS);
    load(to, BPF_W, FIRST, RESULT, offsetof(struct bpf_sock, state));
    jump_if(to, FIRST, BPF_JEQ, BPF_TCP_LISTEN, HAS_SOCKET);
    jump_if(to, FIRST, BPF_JEQ, BPF_TCP_SYN_SENT, HAS_SOCKET);
    call(to, BPF_FUNC_sk_release, RESULT);
    jump(to, PASS);

    lb_bpf_label(to, IS_UDP);
    call(to, BPF_FUNC_sk_lookup_udp, PACKET);
    jump_if_null(to, RESULT, PASS);
    lb_bpf_label(to, HAS_SOCKET);
    copy(to, SOCKET, RESULT);
}

/* BPF tells only the user of a packet's own socket, so the packet is given the one that it would
 * have found anyway. */
static void compare_users(program *to)
{
    copy(to, SECOND, SOCKET);
    set(to, THIRD, 0);
    call(to, BPF_FUNC_sk_assign, PACKET);
    store(to, BPF_DW, STACK, SCRATCH, RESULT);
    call(to, BPF_FUNC_sk_release, SOCKET);
    load(to, BPF_DW, RESULT, STACK, SCRATCH);
    jump_if(to, RESULT, BPF_JNE, 0, REFUSE);
    call(to, BPF_FUNC_get_socket_uid, PACKET);
    lb_bpf_add(to, BPF_JMP32 | BPF_JEQ | BPF_X, RESULT, USER, PASS, 0);
}

/* A dropped SYN would leave its sender waiting. So it gets a wrong sequence number, with which no
 * handshake can succeed, and its answer becomes the reset that a closed port would have sent. */
static void refuse(program *to)
{
    lb_bpf_label(to, REFUSE);
    jump_if(to, PROTOCOL, BPF_JEQ, IPPROTO_UDP, DROP);
    read_frame(to, BPF_H, FLAGS);
    jump_if(to, RESULT, BPF_JSET, TH_ACK, IS_ANSWER);
    invert(to, SEQUENCE, HIGHEST_BIT);
    jump(to, PASS);
    lb_bpf_label(to, IS_ANSWER);
    invert(to, ACKNOWLEDGED, HIGHEST_BIT);
    invert(to, FLAGS, TH_SYN | TH_RST);
}

static int load_checker(uint16_t suffix)
{
    program *to = &(program){0};
    begin(to);
    load(to, BPF_W, RESULT, PACKET, FIELD(pkt_type));
    jump_if(to, RESULT, BPF_JNE, PACKET_HOST, DROP);
    select_openings(to);
    read_frame(to, BPF_W, LB_STAMP_USER_AT);
    copy(to, USER, RESULT);
    calculate(to, RESULT, BPF_XOR, -1);
    store(to, BPF_W, PACKET, FIELD(mark), RESULT);
    jump_if(to, USER, BPF_JEQ, (int)LB_NO_USER, PASS); /* a cookie, for a SYN that was checked */
    select_local(to, suffix);
    find_socket(to);
    compare_users(to);
    refuse(to);
    return finish(to);
}

typedef struct {
    int checker, stamper;
} filters;

static bool attach(void *context)
{
    const filters *both = context;
    return lb_bpf_attach(both->checker, both->stamper);
}

static const char *cure_of_loading(int cause)
{
    if (cause == ENOSYS)
        return "use a kernel with CONFIG_BPF_SYSCALL";
    if (cause == EPERM)
        return "work outside any container or service that forbids the system call bpf";
    return "use a kernel whose BPF verifier accepts it, such as Debian's";
}

bool lb_socket_filter_attach(int network, uint16_t suffix, lb_error *error)
{
    filters both = {load_checker(suffix), -1};
    bool attached = both.checker >= 0 && (both.stamper = load_stamper()) >= 0 &&
                    lb_in_network(network, attach, &both);
    if (!attached)
        lb_fail(error, "--group: cannot %s the filter that keeps users' sockets apart: %s; %s",
                both.stamper < 0 ? "load" : "attach", strerror(errno),
                both.stamper < 0
                    ? cure_of_loading(errno)
                    : "run `sudo modprobe -a sch_ingress cls_bpf`, or use a kernel with "
                      "CONFIG_NET_SCH_INGRESS and CONFIG_NET_CLS_BPF");
    lb_close(&both.checker);
    lb_close(&both.stamper);
    return attached;
}
