#include "transport/awg/board/fibre.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"

#define ETHERTYPE_CELL 0x88b5 /* set aside by the IEEE for experiments */
#define TAGGED_HEADER (ETHER_HDR_LEN + 4)
#define BATCH 64
#define SOCKET_BUFFER (32 * 1024 * 1024) /* more than the ring ever has on its way */

struct lb_fibre {
    int fd;
    uint8_t header[TAGGED_HEADER];
    struct iovec *waiting; /* their buffers stay allocated */
    size_t count, room;
    uint8_t incoming[BATCH][ETHER_HDR_LEN + LB_MAX_CELL];
};

static void enlarge(int fd, int forced, int capped)
{
    int size = SOCKET_BUFFER;
    if (setsockopt(fd, SOL_SOCKET, forced, &size, sizeof size) < 0)
        setsockopt(fd, SOL_SOCKET, capped, &size, sizeof size);
}

/* Only a socket for all protocols gets tagged frames on an interface without VLANs. */
lb_fibre *lb_fibre_open(const char *interface, lb_error *error)
{
    struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                  .sll_protocol = htons(ETH_P_ALL),
                                  .sll_ifindex = (int)if_nametoindex(interface)};
    int fd =
        address.sll_ifindex ? socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        lb_fail(error, "cannot send raw frames on %s: %s", interface, strerror(errno));
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    enlarge(fd, SO_RCVBUFFORCE, SO_RCVBUF);
    enlarge(fd, SO_SNDBUFFORCE, SO_SNDBUF);
    lb_fibre *fibre = lb_calloc(1, sizeof *fibre);
    fibre->fd = fd;
    return fibre;
}

int lb_fibre_fd(const lb_fibre *fibre)
{
    return fibre->fd;
}

void lb_fibre_tune(lb_fibre *fibre, uint32_t wavelength)
{
    const uint16_t words[TAGGED_HEADER / 2] = {htons(0x0200),
                                               0,
                                               htons(0x0a00),
                                               htons(0x0200),
                                               0,
                                               htons(0x0a01), /* nobody's addresses */
                                               htons(ETHERTYPE_VLAN),
                                               htons(LB_AWG_TAG(wavelength)),
                                               htons(ETHERTYPE_CELL)};
    memcpy(fibre->header, words, sizeof words);
}

void lb_fibre_send(lb_fibre *fibre, const lb_cell *cell)
{
    if (fibre->count == fibre->room) {
        fibre->waiting = lb_grown(fibre->waiting, fibre->room, sizeof *fibre->waiting);
        fibre->waiting[fibre->room++].iov_base = NULL;
    }
    struct iovec *frame = &fibre->waiting[fibre->count++];
    uint8_t *bytes = frame->iov_base =
        lb_realloc(frame->iov_base, TAGGED_HEADER + LB_CELL_HEADER + (size_t)cell->size, 1);
    memcpy(bytes, fibre->header, TAGGED_HEADER);
    frame->iov_len = TAGGED_HEADER + lb_cell_write(cell, bytes + TAGGED_HEADER);
}

void lb_fibre_flush(lb_fibre *fibre)
{
    for (size_t done = 0; done < fibre->count;) {
        struct mmsghdr frames[BATCH];
        unsigned count = 0;
        for (; count < BATCH && done + count < fibre->count; count++)
            frames[count] = (struct mmsghdr){
                .msg_hdr = {.msg_iov = &fibre->waiting[done + count], .msg_iovlen = 1}};
        int sent = sendmmsg(fibre->fd, frames, count, 0);
        done += sent > 0 ? (size_t)sent : 1;
    }
    fibre->count = 0;
}

/* The kernel has taken the tag off. */
void lb_fibre_receive(lb_fibre *fibre, void (*take)(void *context, const lb_cell *cell),
                      void *context)
{
    struct iovec places[BATCH];
    struct mmsghdr frames[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        places[i] = (struct iovec){fibre->incoming[i], sizeof fibre->incoming[i]};
        frames[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &places[i], .msg_iovlen = 1}};
    }
    int count = recvmmsg(fibre->fd, frames, BATCH, 0, NULL);
    for (int i = 0; i < count; i++) {
        const uint8_t *bytes = fibre->incoming[i];
        lb_cell cell;
        if (frames[i].msg_len >= ETHER_HDR_LEN &&
            (bytes[ETHER_HDR_LEN - 2] << 8 | bytes[ETHER_HDR_LEN - 1]) == ETHERTYPE_CELL &&
            lb_cell_read(bytes + ETHER_HDR_LEN, frames[i].msg_len - ETHER_HDR_LEN, &cell))
            take(context, &cell);
    }
}
