/* The transport: messages between the processes of a job, in order and exactly once. They are
 * compressed where that pays, and go over a direct connection, through relays along routes that
 * a controller supplies, or through an AWG board (transport/paths/path.h). It knows no MPI and
 * no topology.
 *
 * Between start and close, any thread may call any function, from within callbacks too. */
#pragma once

#include <sys/queue.h>

#include "common/clock.h"
#include "transport/compress/settings.h"
#include "transport/message.h"
#include "transport/wire/endpoint_address.h"

#define LB_MIN_WINDOW (128 * 1024)
#define LB_MAX_WINDOW (256 * 1024 * 1024)
#define LB_MIN_QUEUE 512 /* bytes on an AWG board, for an ordered pair of ranks */

typedef struct lb_transport lb_transport;
typedef struct lb_peer lb_peer;

typedef enum {
    LB_SEND_POINT_TO_POINT,
    LB_SEND_COLLECTIVE,
    LB_SEND_SCHEDULED, /* of a collective that leases its own circuits, and so is no demand */
} lb_send_kind;

/* The user owns it, and leaves it and the message's bytes unchanged until it is done. */
typedef struct lb_send {
    lb_message message;
    uint64_t whole_size; /* of the user's message that this one is a part of; it decides the path */
    lb_send_kind kind;
    bool continues;                     /* It is not that message's first part. */
    bool may_overtake;                  /* It has no body, and need not arrive in order. */
    void (*done)(struct lb_send *send); /* called from lb_transport_progress */
    bool always_call_back;
    /* The transport's own: */
    STAILQ_ENTRY(lb_send) next;
    uint8_t precedence;
} lb_send;

typedef struct {
    lb_name name;
    lb_compression compression;
    bool check_all; /* or else TCP's checksum alone covers large plain blocks on direct connections
                     */
    const char *include, *exclude; /* interfaces, as lb_endpoint_address_make takes them */
    const char *control;           /* the controller's socket, or NULL for no routes */
    size_t window; /* bytes of routed frames that may be on their way; 0 picks by the job's size */
    const char *boards; /* the folder of the AWG boards' sockets, or NULL for no ring */
    bool ring_only;     /* needs `boards` and no `control`; else each takes the quicker path */
    bool fixed_layout;  /* all queues on the board have one size, from the start */
    size_t queue;       /* that size, or else the most that one grows to; 0 picks */

    /* These are called from lb_transport_progress, by one thread at a time. */
    void *context;
    void (*receive)(void *context, lb_peer *from, const lb_message *message);
    lb_place_body *place; /* optional; asked before `receive` where it would save a copy */
    void (*fail)(void *context, const lb_error *error); /* once; the job cannot go on */
} lb_transport_config;

typedef struct {
    uint64_t messages;          /* sent */
    uint64_t payload_bytes;     /* their bodies */
    uint64_t wire_bytes;        /* the frames that they became, headers included */
    uint64_t routed_bytes;      /* the part of those that followed a route */
    uint64_t relayed_bytes;     /* other ranks' frames that were passed on */
    uint64_t resent_bytes;      /* frames sent again on the tree after a circuit or ring was lost */
    uint64_t ring_bytes;        /* the part of the wire bytes that went through the board */
    uint64_t ring_memory_bytes; /* the most of the board's memory that it held */
    uint64_t codec_bytes[LB_MAX_CODECS]; /* the payload, by the codec that it took */
    uint64_t filtered_bytes;             /* and the part of it that took a filter */
} lb_transport_counters;

/* Opens a port. The configuration's strings must last until the start. */
lb_transport *lb_transport_open(const lb_transport_config *config, lb_error *error);
const lb_endpoint_address *lb_transport_address(const lb_transport *transport);

/* Begins to accept connections and to relay, given the addresses of the whole job by rank.
 * Those must last until the transport is closed. */
bool lb_transport_start(lb_transport *transport, const lb_endpoint_address *endpoints,
                        uint32_t ranks, lb_error *error);

/* Close only when all peers have what they need, for this rank may be their relay. Sends that are
 * still waiting are dropped. Returns the final counters. */
lb_transport_counters lb_transport_close(lb_transport *transport);

/* A peer lasts as long as the transport. One of another job is reached directly, never relayed. */
lb_peer *lb_transport_peer(lb_transport *transport, const lb_endpoint_address *endpoint);

/* For a user that cuts its own messages: the best size for the next piece. It is LB_MAX_BLOCK, or
 * up to LB_MAX_LONG_BLOCK if the last piece took a fast direct connection. */
size_t lb_transport_piece_size(lb_transport *transport, lb_peer *peer);

/* The size up to which a message had better be sent whole, without a pause for its receiver's
 * consent; or 0. Where relays are at work, each pause empties their pipeline, and the consent
 * waits behind other ranks' data. */
size_t lb_transport_unbroken_size(lb_transport *transport);

/* Never waits for a peer, but a write to the board takes its time. Returns true if the send is done
 * already, and then there is no callback. */
bool lb_transport_send(lb_transport *transport, lb_peer *peer, lb_send *send);

/* Moves sends along and delivers what has arrived, without waiting. Returns the number of things
 * done, which is 0 if another call is under way. */
int lb_transport_progress(lb_transport *transport);

/* Leaves the CPU until there is progress to make, or for so long at most. */
void lb_transport_sleep(lb_transport *transport, lb_time longest);

/* Ends a sleep, or else the next one. */
void lb_transport_wake(lb_transport *transport);

lb_transport_counters lb_transport_count(lb_transport *transport);

/* For the run report: the payload sent to a rank of the job. Call it only once sending has ended.
 * A transport that has not started has no ranks. */
uint64_t lb_transport_sent_to(const lb_transport *transport, uint32_t rank);
uint32_t lb_transport_ranks(const lb_transport *transport);
