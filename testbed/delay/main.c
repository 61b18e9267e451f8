/* Usage: lambdabed-delay INTERFACE
 * One direction of a link, where the kernel has no netem. What the node sends on INTERFACE is
 * turned to a tap device, descriptor 3, and this program sends it on when it is due. Descriptor 4
 * is an lb_line_shared. */
#include <errno.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/log.h"
#include "testbed/delay/line.h"
#include "testbed/delay/shared.h"

enum {
    TAP = 3,
    SHARED = 4,
    PACKETS_PER_TURN = 64,
    SMALLEST_MTU = 576,
};

/* Bypassing the interface's queue also bypasses the rule that turns packets to the tap. */
static int open_exit(const char *interface)
{
    struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                  .sll_ifindex = (int)if_nametoindex(interface)};
    int fd = socket(AF_PACKET, SOCK_RAW, 0);
    if (fd < 0 || setsockopt(fd, SOL_PACKET, PACKET_QDISC_BYPASS, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    /* A packet counts against this until whoever receives it has read it. */
    setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &(int){LB_LINE_CAPACITY}, sizeof(int));
    return fd;
}

static bool take_in(lb_line *line, lb_line_shared *shared)
{
    static uint8_t bytes[65536];
    lb_wire wire = {.delay = shared->delay, .jitter = shared->jitter, .loss = shared->loss};
    for (int count = 0; count < PACKETS_PER_TURN; count++) {
        ssize_t size = read(TAP, bytes, sizeof bytes);
        if (size < 0)
            return errno == EAGAIN || errno == EINTR;
        lb_line_fate fate = lb_line_put(line, &wire, bytes, (size_t)size, lb_now());
        shared->lost += fate == LB_LINE_LOST;
        shared->overrun += fate == LB_LINE_OVERRUN;
    }
    return true;
}

/* Lateness within a stream is hidden by what follows. A packet that ends one has waited for this
 * process twice, and only the second wait can be seen. */
static void note_lateness(const lb_line *line, lb_line_shared *shared, size_t size, lb_time due)
{
    static size_t longest;
    longest = MAX(longest, size);
    if (size <= LB_TCP_ACKNOWLEDGEMENT || (size == longest && size > SMALLEST_MTU) ||
        lb_line_deadline(line) != LB_NEVER)
        return;
    shared->asked += shared->delay;
    shared->late += 2 * (lb_now() - due);
}

/* Sending fails on a link that is down, and then the packet is meant to be lost. */
static void let_out(lb_line *line, lb_line_shared *shared, int out)
{
    lb_time due = lb_line_deadline(line);
    for (lb_packet *packet = NULL; (packet = lb_line_take(line, lb_now())); free(packet)) {
        note_lateness(line, shared, packet->size, due);
        shared->overrun +=
            send(out, packet->bytes, packet->size, MSG_DONTWAIT) < 0 && errno == EAGAIN;
        due = lb_line_deadline(line);
    }
}

static void await(lb_time deadline)
{
    lb_time left = deadline - lb_now();
    if (left > 0)
        ppoll(&(struct pollfd){.fd = TAP, .events = POLLIN}, 1,
              deadline == LB_NEVER ? NULL : &(struct timespec){left / LB_SECOND, left % LB_SECOND},
              NULL);
}

int main(int argc, char **argv)
{
    lb_line_shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, SHARED, 0);
    int out = argc == 2 && shared != MAP_FAILED ? open_exit(argv[1]) : -1;
    if (out < 0) {
        lb_log("cannot start: %s", strerror(errno));
        return 1;
    }
    static lb_line line;
    lb_line_init(&line, shared->seed);
    while (take_in(&line, shared)) {
        let_out(&line, shared, out);
        await(lb_line_deadline(&line));
    }
    lb_log("cannot read the tap device: %s", strerror(errno));
    return 1;
}
