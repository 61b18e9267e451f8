/* What `lambdabed check` asks of the probe on each host. They talk as in common/ipc/channel.h, and
 * each request and reply is one of these records.
 *
 * A probe first sends its hello, unasked. Times are emulated, and addresses are IPv4 in host byte
 * order. */
#pragma once

#include "common/clock.h"
#include "common/record.h"

typedef struct {
    const char *name;                      /* the request's "op" */
    const lb_record_type *request, *reply; /* the latter is NULL if a reply only says "ok" */
} lb_probe_operation;

typedef struct {
    uint32_t tcp_port, udp_port;
    uint32_t board_port; /* 0 on a host without an AWG board */
} lb_probe_hello;

extern const lb_record_type lb_probe_hello_type;

/* Makes TCP transfers to other probes, side by side. Each first bounces single bytes, and then
 * sends data that the receiver verifies. */
extern const lb_probe_operation lb_probe_transfer;

typedef struct {
    uint32_t from, to, port;
    uint64_t bytes;
    uint32_t echoes;
    lb_time timeout; /* for each call on its socket */
} lb_transfer_order;

typedef struct {
    lb_transfer_order *transfers;
    size_t count;
} lb_transfer_request;

typedef struct {
    char error[120];    /* empty if it succeeded, and only then does the rest count */
    lb_time round_trip; /* the shortest of the echoes */
    /* What arrived after the first half, and how long that took. This leaves TCP's start out. */
    uint64_t late_bytes;
    lb_time late_time;
} lb_transfer_result;

typedef struct {
    lb_transfer_result *results; /* in the request's order */
    size_t count;
} lb_transfer_reply;

/* Sends trains of datagrams at given times, and notes when others arrive.
 *
 * All probes must begin a round at the same emulated instant, from which its times count. So a
 * probe answers twice. It says "ok" at once, raises a semaphore that all probes share by
 * `releases`, and waits on that semaphore. Its real reply follows the round. */
extern const lb_probe_operation lb_probe_datagrams;

typedef struct {
    uint32_t tag; /* comes back with each arrival */
    uint32_t from, to, port;
    uint32_t bytes, count;
    double first, period; /* nanoseconds, with their fractions */
} lb_train_order;

typedef struct {
    uint32_t round; /* its number, which tells late datagrams of earlier rounds apart */
    uint32_t releases;
    lb_train_order *trains;
    size_t train_count;
    uint64_t expected; /* datagrams that are sent to this probe */
    lb_time deadline;  /* for those */
} lb_datagram_request;

typedef struct {
    uint32_t tag;
    lb_time sent, arrived;
} lb_datagram_arrival;

typedef struct {
    lb_datagram_arrival *arrivals;
    size_t count;
} lb_datagram_reply;

/* Sends one datagram from an optical port, to an address that no host has. It shows only in the
 * links' counters. */
extern const lb_probe_operation lb_probe_marker;

#define LB_MAX_MARKER 512

typedef struct {
    uint32_t from, bytes;
} lb_marker_request;

/* Lets a duration pass. */
extern const lb_probe_operation lb_probe_sleep;

typedef struct {
    lb_time time;
} lb_probe_duration;

/* Passes a request on to the controller. The reply is the duration until it had answered. */
extern const lb_probe_operation lb_probe_control;

typedef struct {
    json_t *request;
} lb_control_request;

/* Sends signals round the AWG ring, to a port on another host's board. */
extern const lb_probe_operation lb_probe_signal;

typedef struct {
    uint32_t host, port, count;
} lb_signal_request;

/* Waits for such signals. */
extern const lb_probe_operation lb_probe_listen;

typedef struct {
    uint32_t count;
    lb_time timeout;
} lb_listen_request;

typedef struct {
    uint32_t *hops; /* for each signal that came, the boards that passed it on */
    size_t count;
} lb_listen_reply;
