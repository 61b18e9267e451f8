#include "testbed/preload/ports.h"

#include <errno.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "testbed/preload/meter.h"
#include "testbed/preload/quiet.h"

#define SHORTEST_TURN (150 * LB_MICROSECOND) /* that is worth a sleep */

enum {
    BUSY_TURNS = 4, /* in a row; the few packets of a short message are not kept waiting */
    BATCH = 32,
    VLAN_TAG = 4, /* for which the daemon leaves room behind the longest frame */
};

static lb_meter *ports[LB_SWITCH_DESCRIPTORS];
static int sockets[LB_SWITCH_DESCRIPTORS]; /* of ports, by interface index, or 0 */
static int last_socket;
static lb_switch_memory *shared;
static size_t meter_count;

static _Thread_local struct {
    lb_time began, began_before; /* with its first packet, or 0 */
    unsigned streak;
} turn;

__attribute__((constructor)) static void map_meters(void)
{
    struct stat file = {0};
    fstat(LB_METERS_FD, &file);
    shared = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, LB_METERS_FD, 0);
    meter_count =
        shared == MAP_FAILED ? 0 : ((size_t)file.st_size - sizeof *shared) / sizeof(lb_meter);
}

static bool is_port(int fd)
{
    return fd >= 0 && fd < LB_SWITCH_DESCRIPTORS && ports[fd];
}

/* Ports are called p1, p2, ... */
static lb_meter *meter_of(const struct sockaddr_ll *address)
{
    char name[IF_NAMESIZE];
    if (address->sll_family != AF_PACKET || address->sll_ifindex >= LB_SWITCH_DESCRIPTORS ||
        !if_indextoname((unsigned)address->sll_ifindex, name))
        return NULL;
    size_t port = strtoul(name + 1, NULL, 10);
    return name[0] == 'p' && port < meter_count ? &shared->ports[port] : NULL;
}

int bind(int fd, __CONST_SOCKADDR_ARG addr, socklen_t len)
{
    if (syscall(SYS_bind, fd, addr.__sockaddr__, len) < 0)
        return -1;
    const struct sockaddr_ll *address = (const struct sockaddr_ll *)addr.__sockaddr__;
    if (fd < LB_SWITCH_DESCRIPTORS)
        ports[fd] = meter_of(address);
    if (is_port(fd)) {
        setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
        sockets[address->sll_ifindex] = fd;
        last_socket = MAX(last_socket, fd);
    }
    return 0;
}

/* On the time stamps' clock. */
static lb_time present(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return lb_time_of(&now);
}

/* Meters the packet by its time stamp, and passes on what the daemon has asked for. */
static void hand_over(lb_meter *meter, struct mmsghdr *got, struct mmsghdr *asked, lb_time now)
{
    size_t room = asked->msg_hdr.msg_controllen;
    asked->msg_len = got->msg_len;
    asked->msg_hdr.msg_flags = got->msg_hdr.msg_flags;
    asked->msg_hdr.msg_controllen = 0;
    for (struct cmsghdr *note = CMSG_FIRSTHDR(&got->msg_hdr); note;
         note = CMSG_NXTHDR(&got->msg_hdr, note)) {
        if (note->cmsg_level == SOL_SOCKET && note->cmsg_type == SCM_TIMESTAMPNS) {
            struct timespec arrived;
            memcpy(&arrived, CMSG_DATA(note), sizeof arrived);
            const struct iovec *frame = got->msg_hdr.msg_iov;
            lb_meter_count(meter, &(lb_metered_frame){frame->iov_base, got->msg_len,
                                                      frame->iov_len - VLAN_TAG,
                                                      lb_time_of(&arrived), now});
        } else if (note->cmsg_len <= room) {
            memcpy(asked->msg_hdr.msg_control, note, note->cmsg_len);
            asked->msg_hdr.msg_controllen = note->cmsg_len;
        }
    }
}

static int receive(int fd, struct mmsghdr *asked, unsigned most, int flags)
{
    _Alignas(struct cmsghdr) char notes[BATCH][CMSG_SPACE(sizeof(struct timespec)) +
                                               CMSG_SPACE(sizeof(struct tpacket_auxdata))];
    struct mmsghdr got[BATCH];
    for (unsigned i = 0; i < most; i++) {
        got[i] = asked[i];
        got[i].msg_hdr.msg_control = notes[i];
        got[i].msg_hdr.msg_controllen = sizeof notes[i];
    }
    int count = (int)syscall(SYS_recvmmsg, fd, got, most, flags, NULL);
    lb_time now = present();
    if (!turn.began)
        turn.began = now;
    /* The gathering is part of the model, and no lag. */
    for (unsigned i = 0; (int)i < count && i < most; i++)
        hand_over(ports[fd], &got[i], &asked[i],
                  now - (turn.streak >= BUSY_TURNS ? shared->turn : 0));
    return count;
}

/* What waits in a shaper counts against the socket that sent it. */
static void check_shaper(int fd, lb_time now)
{
    int waiting = 0;
    if (lb_meter_is_due(ports[fd], now) && ioctl(fd, SIOCOUTQ, &waiting) == 0)
        lb_meter_saw(ports[fd], waiting == 0, now);
}

/* The daemon would send for all ports through one socket, so a port's own takes its place. */
static int send_through_port(int fd, struct mmsghdr *packets, unsigned count, int flags)
{
    const struct sockaddr_ll *to = count ? packets->msg_hdr.msg_name : NULL;
    int own = to && to->sll_family == AF_PACKET && to->sll_ifindex < LB_SWITCH_DESCRIPTORS
                  ? sockets[to->sll_ifindex]
                  : 0;
    if (!is_port(own))
        return (int)syscall(SYS_sendmmsg, fd, packets, count, flags);
    lb_time now = present();
    check_shaper(own, now);
    int sent = (int)syscall(SYS_sendmmsg, own, packets, count, flags);
    for (int i = 0; i < sent; i++)
        lb_meter_offer(ports[own], packets[i].msg_len, now);
    return sent;
}

/* A batch stops at a packet that a full shaper drops. Open vSwitch would offer that packet again
 * and then discard the rest uncounted. Calling it sent makes the shaper's count the true one. */
int sendmmsg(int fd, struct mmsghdr *vmessages, unsigned int vlen, int flags)
{
    int sent = send_through_port(fd, vmessages, vlen, flags);
    if (sent < 0)
        return errno == ENOBUFS ? 1 : sent;
    return (unsigned)sent < vlen ? sent + 1 : sent;
}

void lb_ports_end_turn(void)
{
    if (!turn.began)
        return;
    lb_time length = shared->turn;
    turn.streak = turn.began - turn.began_before < 2 * length ? turn.streak + 1 : 0;
    turn.began_before = turn.began;
    lb_time now = present();
    for (int fd = 0; fd <= last_socket; fd++)
        if (ports[fd])
            check_shaper(fd, now);
    lb_time left = MIN(turn.began + length - now, length);
    if (turn.streak >= BUSY_TURNS && length >= SHORTEST_TURN && left > 0)
        nanosleep(&(struct timespec){left / LB_SECOND, left % LB_SECOND}, NULL);
    turn.began = 0;
}

int recvmmsg(int fd, struct mmsghdr *vmessages, unsigned int vlen, int flags, struct timespec *tmo)
{
    if (!is_port(fd) || tmo)
        return (int)syscall(SYS_recvmmsg, fd, vmessages, vlen, flags, tmo);
    return lb_is_quiet(fd) ? -1 : receive(fd, vmessages, MIN(vlen, BATCH), flags);
}
