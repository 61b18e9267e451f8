/* A star of hosts around one switch, with its own event queue, and packets to send through it. */
#pragma once

#include "clock/keeper/tcp.h"

#define HOSTS 3
#define HEADER 66 /* Ethernet, IPv4, and TCP with time stamps */
#define SEGMENT 1448
#define FRAME (HEADER + SEGMENT)
#define UP(host) (2U * (host))
#define DOWN(host) (2U * (host) + 1)

typedef struct {
    unsigned from, to; /* hosts */
    uint8_t flags;
    uint32_t sequence, acknowledged;
    size_t payload; /* More than SEGMENT makes a train. */
} segment_spec;

/* Each byte of its payload depends on its sequence number. A SYN offers a window scale of 7. */
lb_packet *tcp_packet(segment_spec spec);
uint32_t sequence_of(const lb_packet *packet);
uint32_t address_of(unsigned host);

typedef struct {
    lb_time time;
    unsigned host;
    lb_packet *packet;
    lb_path_cost cost;
} delivery;

typedef struct {
    lb_topology *topology;
    lb_event_queue event_queue;
    lb_recorder *recorder;
    lb_links *links;
    lb_link_counters counters[2 * HOSTS];
    lb_nic nics[HOSTS];
    lb_time now;
    bool forwards; /* The hosts pass packets on. */
    unsigned questions, observed;
    delivery *deliveries;
    size_t delivered;
    lb_tcp *tcp;                         /* or NULL */
    void (*answer)(const delivery *one); /* As a kernel's, it comes after the event. */
} network;

/* `parameters` is as in a topology file: "rate: 1Gbit, delay: 1us". */
network *network_new(const char *parameters, unsigned seed);

/* Lets all that is under way arrive first. */
void network_free(network *self);

/* Lets everything happen that is due by then. With LB_NEVER, the time stays at the last event. */
void run_until(network *self, lb_time end);

void set_down(network *self, unsigned host, bool down);
