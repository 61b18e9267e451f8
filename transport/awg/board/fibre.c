#include "transport/awg/board/fibre.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/descriptors.h"
#include "common/memory.h"

#define ETHERTYPE_CELL 0x88b5 /* set aside by the IEEE for experiments */
#define TAGGED_HEADER (ETHER_HDR_LEN + 4)
#define BATCH 64
#define SLOTS (2 * LB_MAX_CELLS_ON_THE_WAY) /* for those, and for their repeats */
#define BLOCK_SIZE (32 * 1024)
#define SLOT_HEADER 128 /* the kernel's own, its padding, and the Ethernet header */

struct lb_fibre {
    int fd;
    uint8_t header[TAGGED_HEADER];
    struct iovec *waiting; /* their buffers stay allocated */
    size_t count, room;
    struct tpacket_req layout; /* of the slots in which frames arrive */
    uint8_t *slots;
    unsigned next_slot;
};

/* All cells that are on their way may arrive at one instant. Only root can make a socket's buffer
 * large enough for them, whereas a ring of slots (PACKET_RX_RING) has no such limit. */
static bool map_slots(lb_fibre *fibre, size_t max_payload)
{
    unsigned size = TPACKET_ALIGN(SLOT_HEADER + LB_CELL_HEADER + (unsigned)max_payload);
    unsigned blocks = howmany(SLOTS, BLOCK_SIZE / size);
    struct tpacket_req *layout = &fibre->layout;
    *layout = (struct tpacket_req){.tp_block_size = BLOCK_SIZE,
                                   .tp_block_nr = blocks,
                                   .tp_frame_size = size,
                                   .tp_frame_nr = blocks * (BLOCK_SIZE / size)};
    if (setsockopt(fibre->fd, SOL_PACKET, PACKET_VERSION, &(int){TPACKET_V2}, sizeof(int)) < 0 ||
        setsockopt(fibre->fd, SOL_PACKET, PACKET_RX_RING, layout, sizeof *layout) < 0)
        return false;
    fibre->slots =
        mmap(NULL, (size_t)blocks * BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fibre->fd, 0);
    return fibre->slots != MAP_FAILED;
}

/* Only a socket for all protocols gets tagged frames on an interface without VLANs. */
lb_fibre *lb_fibre_open(const char *interface, size_t max_payload, lb_error *error)
{
    struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                  .sll_protocol = htons(ETH_P_ALL),
                                  .sll_ifindex = (int)if_nametoindex(interface)};
    lb_fibre *fibre = lb_calloc(1, sizeof *fibre);
    fibre->fd =
        address.sll_ifindex ? socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (fibre->fd >= 0 && map_slots(fibre, max_payload) &&
        bind(fibre->fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fibre;
    lb_fail(error, "cannot send raw frames on %s: %s", interface, strerror(errno));
    lb_close(&fibre->fd);
    free(fibre);
    return NULL;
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

static struct tpacket2_hdr *next_slot(const lb_fibre *fibre)
{
    size_t size = fibre->layout.tp_frame_size;
    size_t in_block = BLOCK_SIZE / size;
    return (void *)(fibre->slots + fibre->next_slot / in_block * BLOCK_SIZE +
                    fibre->next_slot % in_block * size);
}

/* The kernel has taken the tag off. */
void lb_fibre_receive(lb_fibre *fibre, void (*take)(void *context, const lb_cell *cell),
                      void *context)
{
    for (int i = 0; i < BATCH; i++) {
        struct tpacket2_hdr *slot = next_slot(fibre);
        if (!(__atomic_load_n(&slot->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
            return;
        const uint8_t *bytes = (const uint8_t *)slot + slot->tp_mac;
        lb_cell cell;
        if (slot->tp_snaplen >= ETHER_HDR_LEN &&
            (bytes[ETHER_HDR_LEN - 2] << 8 | bytes[ETHER_HDR_LEN - 1]) == ETHERTYPE_CELL &&
            lb_cell_read(bytes + ETHER_HDR_LEN, slot->tp_snaplen - ETHER_HDR_LEN, &cell))
            take(context, &cell);
        __atomic_store_n(&slot->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
        fibre->next_slot = (fibre->next_slot + 1) % fibre->layout.tp_frame_nr;
    }
}
