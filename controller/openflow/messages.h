/* The part of OpenFlow 1.3's wire format that we use. Encoders append one message to a buffer.
 * Decoders take any bytes, never read past them, and give views into them. */
#pragma once

#include <event2/buffer.h>

#include "controller/openflow/flows.h"

#define LB_OF_VERSION 4
#define LB_OF_HEADER_SIZE 8

typedef enum {
    LB_OF_HELLO = 0,
    LB_OF_ERROR = 1,
    LB_OF_ECHO_REQUEST = 2,
    LB_OF_ECHO_REPLY = 3,
    LB_OF_EXPERIMENTER = 4,
    LB_OF_FEATURES_REQUEST = 5,
    LB_OF_FEATURES_REPLY = 6,
    LB_OF_SET_CONFIG = 9,
    LB_OF_PORT_STATUS = 12,
    LB_OF_PACKET_OUT = 13,
    LB_OF_FLOW_MOD = 14,
    LB_OF_GROUP_MOD = 15,
    LB_OF_MULTIPART_REQUEST = 18,
    LB_OF_MULTIPART_REPLY = 19,
    LB_OF_BARRIER_REQUEST = 20,
    LB_OF_BARRIER_REPLY = 21,
} lb_of_type;

typedef enum {
    LB_OF_FLOW_STATS = 1,
    LB_OF_GROUP_DESCRIPTIONS = 7,
    LB_OF_PORT_STATES = 13,
} lb_of_subject;

typedef struct {
    const uint8_t *data;
    size_t size;
} lb_bytes;

typedef struct {
    uint8_t version;
    uint8_t type;
    uint32_t xid;
    lb_bytes body;        /* of a multipart reply or a port's status, its entries */
    bool offers_1_3;      /* hello */
    uint64_t datapath_id; /* features reply */
    uint16_t subject;     /* multipart reply */
    bool more;            /* multipart reply: further parts follow */
    uint16_t error_type;
    uint16_t error_code;
} lb_of_message;

/* A flow in a switch's table, which anyone may have put there. */
typedef struct {
    uint8_t table;
    lb_bytes match; /* as on the wire, padding included */
    bool ordinary;  /* `flow` describes it in full; if not, only the priority is valid */
    lb_flow flow;
} lb_of_flow_entry;

typedef struct {
    bool ordinary; /* `group` describes it in full; if not, only the id is valid */
    lb_group group;
} lb_of_group_entry;

void lb_of_put(struct evbuffer *out, lb_of_type type, uint32_t xid, lb_bytes body);
void lb_of_put_hello(struct evbuffer *out, uint32_t xid);
void lb_of_put_hello_failed(struct evbuffer *out, uint32_t xid);
/* Asks for all flows of all tables, for all groups, or for all ports. */
void lb_of_put_stats_request(struct evbuffer *out, uint32_t xid, lb_of_subject subject);
/* Asks to be told of every change to a flow, a group or a port, in messages whose xid is 0. */
void lb_of_put_subscription(struct evbuffer *out, uint32_t xid);
/* Has the flow table treat the frame as if it had come in at that port. */
void lb_of_put_packet_out(struct evbuffer *out, uint32_t xid, uint32_t in_port, lb_bytes frame);
void lb_of_put_add(struct evbuffer *out, uint32_t xid, const lb_flow *flow);
/* Both delete exactly one flow. */
void lb_of_put_delete(struct evbuffer *out, uint32_t xid, const lb_flow *flow);
void lb_of_put_delete_entry(struct evbuffer *out, uint32_t xid, const lb_of_flow_entry *entry);

/* Adds the group, or replaces the one with its id. */
void lb_of_put_group(struct evbuffer *out, uint32_t xid, const lb_group *group);
/* The flows that send to it go too. */
void lb_of_put_delete_group(struct evbuffer *out, uint32_t xid, uint32_t id);
/* No message, but the part of one that lists a group's buckets. */
void lb_of_put_buckets(struct evbuffer *out, const lb_group *group);

/* The size that a message claims, header included. */
size_t lb_of_size(const uint8_t header[LB_OF_HEADER_SIZE]);

/* Decodes exactly one message. False if it is malformed. */
bool lb_of_decode(lb_bytes bytes, lb_of_message *message);

/* Each takes one entry off the front of a multipart body. False if that is malformed or missing. */
bool lb_of_take_flow(lb_bytes *body, lb_of_flow_entry *entry);
bool lb_of_take_group(lb_bytes *body, lb_of_group_entry *entry);
bool lb_of_take_port_state(lb_bytes *body, uint32_t *port, bool *down);

/* What an error type is about, such as "flow change failed". */
const char *lb_of_error_name(uint16_t type);
