/* A board's side of its host's programs: their requests become cells, and what the ring has for
 * them becomes replies and events. transport/awg/client/protocol.h has the messages. */
#pragma once

#include <poll.h>

#include "transport/awg/client/protocol.h"

typedef struct lb_ports lb_ports;

typedef struct {
    lb_board_hello hello; /* but for its port and epoch */
    int memory_fd, page_fd;
    lb_board_page *page;
} lb_ports_setup;

lb_ports *lb_ports_new(const lb_ports_setup *setup);

/* All of the ring's callbacks but `send`, for the ring that is then attached. */
lb_ring_io lb_ports_io(lb_ports *ports);
void lb_ports_attach(lb_ports *ports, lb_ring *ring);

/* For the callbacks, which are not handed the time. */
void lb_ports_set_time(lb_ports *ports, lb_time now);

void lb_ports_accept(lb_ports *ports, int listener);

/* Fills in lb_ports_watch_count entries to poll, and acts on the result. */
size_t lb_ports_watch_count(const lb_ports *ports);
void lb_ports_watch(const lb_ports *ports, struct pollfd *watched);
void lb_ports_serve(lb_ports *ports, const struct pollfd *watched);

uint64_t lb_ports_settled(const lb_ports *ports);
