/* The commands for `tc -batch` that make one end of a link send as its wire says. No I/O. */
#pragma once

#include "testbed/words.h"
#include "topologies/wire.h"

typedef enum {
    LB_BY_SHAPER, /* a token bucket on the interface, or nothing */
    LB_BY_NETEM,  /* netem on the interface, with the token bucket inside it */
    LB_BY_LINE,   /* the interface's packets are turned to a tap, which has the token bucket */
} lb_means;

/* What an end has been given so far. Nothing is ever taken away, as that would lose packets. */
typedef struct {
    lb_means means;
    bool has_bucket;
} lb_shaping;

typedef struct {
    char text[16];
} lb_device;

/* The tap that belongs to an interface, and the device that has its token bucket. */
lb_device lb_shaping_tap(const char *interface);
lb_device lb_shaping_bucket_device(lb_shaping shaping, const char *interface);

/* What the token bucket is set to; 0 for none. */
uint64_t lb_shaping_bytes_per_second(lb_shaping shaping, const lb_wire *wire);
uint64_t lb_shaping_burst(uint64_t bytes_per_second, uint32_t mtu);

/* Appends the commands, and brings *shaping up to date. `means` is the old one, or follows
 * LB_BY_SHAPER. */
void lb_shaping_commands(lb_shaping *shaping, lb_means means, const char *interface,
                         const lb_wire *wire, uint32_t mtu, lb_words *lines);
