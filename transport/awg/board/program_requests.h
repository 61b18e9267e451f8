/* A board's side of its host's programs. Each connection is a port. Its requests become cells,
 * and what the ring has for it becomes replies and events. transport/awg/client/protocol.h has
 * the messages. */
#pragma once

#include "transport/awg/board/watch.h"
#include "transport/awg/client/protocol.h"

typedef struct lb_ports lb_ports;

typedef struct {
    lb_board_hello hello; /* but for its port and epoch */
    int memory_fd, page_fd;
    lb_board_page *page;
    struct event *round;
} lb_ports_setup;

lb_ports *lb_ports_new(const lb_ports_setup *setup);

/* All of the ring's callbacks but `send`, for the ring that is then attached. */
lb_ring_io lb_ports_io(lb_ports *ports);
void lb_ports_attach(lb_ports *ports, lb_ring *ring);

/* For the callbacks, which are not handed the time. */
void lb_ports_set_time(lb_ports *ports, lb_time now);

/* Takes over a program's connection, and sends it the hello. */
void lb_ports_add(lb_ports *ports, int fd);

/* The first is for the start of each round, and the second for its end. */
void lb_ports_serve(lb_ports *ports);
void lb_ports_update_watches(lb_ports *ports);

/* The last epoch in which the ring became whole. */
uint64_t lb_ports_settled(const lb_ports *ports);

/* Writes a line for each request that awaits its reply, and for events that are not collected. */
void lb_ports_describe(const lb_ports *ports, FILE *out);
