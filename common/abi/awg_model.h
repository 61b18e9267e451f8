/* The AWG ring's model: its numbers, and the times that follow from them. All times are emulated.
 * docs/awg.md gives the reasoning. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/clock.h"

/* Inside a cluster with a ring, the folder that has each host's board as a socket of its name. */
#define LB_BOARDS_VARIABLE "LAMBDABED_BOARDS"

#define LB_AWG_MAX_HOSTS 64
#define LB_AWG_MIN_FRAME 64
#define LB_AWG_MAX_FRAME 8192
#define LB_AWG_MIN_MEMORY 1024
#define LB_AWG_MAX_MEMORY (1024 * 1024 * 1024)
#define LB_AWG_HEADER 16 /* bytes that a frame, or the token, takes on the line beside its data */
/* The emulator's frames need an MTU of the larger of `frame` and the first, plus the second. */
#define LB_AWG_MIN_PAYLOAD 1024
#define LB_AWG_ENVELOPE 64

/* A wavelength's VLAN tag on the router's bridge. */
#define LB_AWG_TAG(wavelength) ((wavelength) + 1)

typedef struct {
    uint64_t rate, write, read; /* bits a second, or 0 for unlimited */
    lb_time hop_delay;
    lb_time delay, jitter;         /* of each hop, on top of that */
    lb_time access;                /* the fixed cost of each access to the board */
    uint64_t fibre;                /* millimetres a hop */
    uint64_t frame, memory, queue; /* bytes */
    uint32_t frames_per_token;
} lb_awg;

/* For so many bytes at a rate, rounded up. */
lb_time lb_awg_time_at(uint64_t rate, size_t bytes);

/* A frame's time on the line, and from the end of that to the next board. */
lb_time lb_awg_line_time(const lb_awg *awg, size_t bytes);
lb_time lb_awg_flight_time(const lb_awg *awg);

/* A frame's time round an idle ring. With 0 bytes, the token's. */
lb_time lb_awg_lap(const lb_awg *awg, uint32_t hosts, size_t bytes);

/* What the tree takes between two hosts. Rates are in nanoseconds a byte. */
typedef struct {
    lb_time delay;
    double all_links, slowest_link;
    uint32_t mtu;
} lb_tree_cost;

typedef struct {
    lb_time ring, tree;
} lb_awg_choice;

/* One message's time on the ring and on the tree, if both are idle. */
lb_awg_choice lb_awg_compare(const lb_awg *awg, uint32_t hosts, const lb_tree_cost *tree,
                             uint64_t size);

/* A message goes through the board in pieces of this size, so that writing and reading overlap. */
size_t lb_awg_piece(uint64_t size);
