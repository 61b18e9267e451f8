/* What the files of the rotor share. Others use rotor.h. */
#pragma once

#include <assert.h>
#include <sys/queue.h>

#include "clock/keeper/rotor.h"

#define LB_NO_ROTOR_PORT UINT32_MAX

/* A packet, from when its sender queues it until its destination has it. */
typedef struct lb_held_packet {
    STAILQ_ENTRY(lb_held_packet) next;
    lb_packet *packet;
    lb_rotor_sender sender;
    struct lb_rotor_stream *stream; /* NULL for an acknowledgement */
    uint32_t from, to;
    uint32_t last_link;          /* to the port that has its address */
    uint64_t settled, delivered; /* frames that are no longer under way, and those not lost */
    lb_activity_id cause;        /* of the latest arrival */
} lb_held_packet;

typedef STAILQ_HEAD(, lb_held_packet) lb_held_packets;

typedef enum { /* in the order in which they are served */
    LB_RUN_RELAYED,
    LB_RUN_ACKNOWLEDGEMENT,
    LB_RUN_OWN,
} lb_run_class;

/* Consecutive frames of a packet that wait at a host. */
typedef struct lb_frame_run {
    STAILQ_ENTRY(lb_frame_run) next;
    lb_held_packet *held;
    unsigned first, end;
    lb_time since;
    lb_activity_id cause;
    lb_run_class class;
} lb_frame_run;

typedef STAILQ_HEAD(, lb_frame_run) lb_run_queue;

/* The data of one connection to one host. It lasts while it has unfinished packets. */
typedef struct lb_rotor_stream {
    TAILQ_ENTRY(lb_rotor_stream) next;
    const void *connection;
    lb_run_queue waiting;
    lb_held_packets unfinished; /* in the order of sending */
} lb_rotor_stream;

/* A virtual output queue: what one host has for another. */
typedef struct {
    lb_run_queue relayed, acknowledgements;
    TAILQ_HEAD(, lb_rotor_stream) streams; /* They take turns, and a new one goes first. */
    uint64_t own_bytes, bytes; /* All bytes include those that are on their way to be relayed. */
    uint32_t *slices;          /* in which the two meet, rising; once for each circuit */
    uint32_t meetings;
    lb_time lit; /* in all of those */
} lb_output_queue;

typedef struct {
    lb_event event;
    lb_rotor *rotor;
    uint32_t host, directed_link;
    uint32_t cursor; /* the destination whose frames it has last offered to a partner */
} lb_rotor_port;

struct lb_rotor {
    const lb_topology *topology;
    lb_event_queue *event_queue;
    lb_links *links;
    lb_link_counters *counters;
    uint32_t hosts, port_count;
    lb_rotor_port *ports;    /* host by host */
    lb_output_queue *queues; /* by host, and then by destination */
    uint64_t *own_bytes;     /* by host */
    lb_held_packets finished;
    lb_event delivery; /* of the first of those */

    uint32_t slices, bank;
    lb_time shortest, cycle, epoch;
    lb_time *ends; /* of each slice, from the start of its cycle */
    bool is_two_hop;
    uint32_t *partners; /* by slice and then by port: the port at the other end, or NO_PORT */
    lb_packet *labels[2 * LB_MAX_SLICES + 1]; /* by tag */
};

static inline lb_output_queue *lb_rotor_queue(const lb_rotor *rotor, uint32_t from, uint32_t to)
{
    return &rotor->queues[from * rotor->hosts + to];
}

static inline lb_rotor_port *lb_rotor_first_port(const lb_rotor *rotor, uint32_t host)
{
    return &rotor->ports[host * rotor->topology->optical.ports];
}

static inline uint64_t lb_frames_between(unsigned first, unsigned end)
{
    assert(first < end && end - first <= LB_MAX_TRAIN);
    return UINT64_MAX >> (LB_MAX_TRAIN - (end - first)) << first;
}

static inline uint32_t lb_bytes_between(const lb_packet *packet, unsigned first, unsigned end)
{
    return (end - first - 1) * lb_packet_frame_size(packet, first) +
           lb_packet_frame_size(packet, end - 1);
}
