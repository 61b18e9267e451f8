#include "clock/keeper/tcp_header.h"

#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>

lb_tcp_ends lb_tcp_ends_of(lb_packet *packet)
{
    const uint8_t *ip = packet->bytes + packet->ip;
    const uint8_t *ports = lb_tcp_header(packet);
    return (lb_tcp_ends){lb_get32(ip + LB_IP_SOURCE), lb_get32(ip + LB_IP_DESTINATION),
                         (uint16_t)lb_get16(ports), (uint16_t)lb_get16(ports + 2)};
}

uint8_t *lb_tcp_option(lb_packet *packet, uint8_t kind, size_t length)
{
    const uint8_t *end = packet->bytes + packet->header;
    for (uint8_t *at = lb_tcp_header(packet) + LB_TCP_OPTIONS; at + length <= end;
         at += *at == TCPOPT_NOP ? 1 : MAX(at[1], 2))
        if (at[0] == kind && at[1] == length)
            return at + 2;
    return NULL;
}

uint32_t lb_tcp_remove_sack(lb_packet *packet)
{
    uint32_t bytes = 0;
    for (size_t blocks = 1; blocks <= 4; blocks++) {
        uint8_t *edges = lb_tcp_option(packet, TCPOPT_SACK, 2 + 8 * blocks);
        for (size_t i = 0; edges && i < blocks; i++)
            bytes += lb_get32(edges + 8 * i + 4) - lb_get32(edges + 8 * i);
        if (edges)
            memset(edges - 2, TCPOPT_NOP, 2 + 8 * blocks);
    }
    return bytes;
}

static void swap_fields(uint8_t *first, size_t size)
{
    uint8_t kept[8];
    memcpy(kept, first, size);
    memcpy(first, first + size, size);
    memcpy(first + size, kept, size);
}

void lb_tcp_turn_around(lb_packet *packet)
{
    uint8_t *stamps = lb_tcp_option(packet, TCPOPT_TIMESTAMP, TCPOLEN_TIMESTAMP);
    swap_fields(packet->bytes + packet->ip + LB_IP_SOURCE, 4);
    swap_fields(lb_tcp_header(packet), 2);
    swap_fields(lb_tcp_header(packet) + LB_TCP_SEQUENCE, 4);
    if (stamps)
        swap_fields(stamps, 4);
    lb_packet_mend_headers(packet);
}
