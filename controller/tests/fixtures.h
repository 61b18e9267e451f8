/* What the controller's tests share: topologies, bytes written in hex, and a fake switch. */
#pragma once

#include "common/tests/unit.h"
#include "controller/openflow/messages.h"

/* Two leaves s0 and s1 of two hosts each, the root s2, and the optical switch o0. */
#define SMALL_TREE "tree: [{fanout: 2, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]\n"
enum {
    S0 = 4,
    S1,
    S2,
    O0,
};

lb_topology *topology_of(const char *format, ...) LB_PRINTF(1, 2);

/* Spaces between bytes are ignored. The view lasts until the buffer changes. */
void add_hex(struct evbuffer *to, const char *hex);
lb_bytes bytes_in(struct evbuffer *buffer);
/* The buffer must hold exactly these bytes, and is emptied. */
void expect_hex(struct evbuffer *buffer, const char *hex);

/* It keeps flows as the bytes that it was sent, and answers with one entry a part. */
typedef struct {
    uint64_t datapath_id;
    bool refuses_flows;
    uint32_t ports;
    uint32_t failed_port; /* or 0 */
    size_t adds, deletes, count;
    struct fake_flow {
        uint8_t bytes[128]; /* the message that added it */
        size_t size;
    } flows[16];
    size_t group_changes;
    struct fake_group {
        uint8_t bytes[512]; /* its description */
        size_t size;        /* 0 if there is none */
    } groups[8];            /* by id */
} fake_switch;

/* Consumes and answers all whole messages. */
void fake_switch_serve(fake_switch *self, struct evbuffer *input, struct evbuffer *output);
