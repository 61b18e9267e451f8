/* A process's endpoint address: who it is and how to reach it. The launcher distributes these
 * within the job and shows them to nobody else, which is what keeps the secret. An address is
 * plain bytes with no padding, in the machine's byte order. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

#define LB_MAX_ADDRESSES 16
#define LB_SECRET_SIZE 16

typedef struct {
    uint32_t job;
    uint32_t rank;
} lb_name;

typedef struct {
    uint32_t address; /* IPv4, in host byte order */
    uint32_t mask;
} lb_address;

typedef struct {
    uint32_t host, port; /* a port of 0 for a process that uses no AWG board */
    uint64_t epoch;      /* of the ring, when the process opened the board */
} lb_board_address;

typedef struct {
    lb_name name;
    uint8_t secret[LB_SECRET_SIZE]; /* whoever connects must know it */
    char host[68];
    uint16_t port;
    uint16_t address_count;
    lb_address addresses[LB_MAX_ADDRESSES];
    lb_board_address board;
} lb_endpoint_address;

static inline int lb_compare_names(lb_name a, lb_name b)
{
    if (a.job != b.job)
        return a.job < b.job ? -1 : 1;
    return (a.rank > b.rank) - (a.rank < b.rank);
}

/* Fills in the host, a fresh secret, and the addresses of the interfaces that are up. Each list is
 * NULL or holds names and subnets with commas between: "eth0,10.1.0.0/16". Loopback serves only
 * where it is included or where there is nothing else. */
bool lb_endpoint_address_make(lb_endpoint_address *endpoint, lb_name name, const char *include,
                              const char *exclude, lb_error *error);

/* The peer's addresses, the most promising first. Returns how many. */
size_t lb_endpoint_address_candidates(const lb_endpoint_address *own,
                                      const lb_endpoint_address *peer,
                                      uint32_t candidates[LB_MAX_ADDRESSES]);
