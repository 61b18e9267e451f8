#include "testbed/check/probe/protocol.h"

const lb_record_type lb_probe_hello_type =
    LB_RECORD_TYPE(lb_probe_hello, LB_FIELD(lb_probe_hello, tcp_port),
                   LB_FIELD(lb_probe_hello, udp_port), LB_FIELD(lb_probe_hello, board_port));

static const lb_record_type transfer_order = LB_RECORD_TYPE(
    lb_transfer_order, LB_FIELD(lb_transfer_order, from), LB_FIELD(lb_transfer_order, to),
    LB_FIELD(lb_transfer_order, port), LB_FIELD(lb_transfer_order, bytes),
    LB_FIELD(lb_transfer_order, echoes), LB_FIELD(lb_transfer_order, timeout));
static const lb_record_type transfer_request =
    LB_RECORD_TYPE(lb_transfer_request,
                   LB_LIST_FIELD(lb_transfer_request, transfers, count, .type = &transfer_order));
static const lb_record_type transfer_result = LB_RECORD_TYPE(
    lb_transfer_result, LB_FIELD(lb_transfer_result, error),
    LB_FIELD(lb_transfer_result, round_trip), LB_FIELD(lb_transfer_result, late_bytes),
    LB_FIELD(lb_transfer_result, late_time));
static const lb_record_type transfer_reply = LB_RECORD_TYPE(
    lb_transfer_reply, LB_LIST_FIELD(lb_transfer_reply, results, count, .type = &transfer_result));
const lb_probe_operation lb_probe_transfer = {"transfer", &transfer_request, &transfer_reply};

static const lb_record_type train_order =
    LB_RECORD_TYPE(lb_train_order, LB_FIELD(lb_train_order, tag), LB_FIELD(lb_train_order, from),
                   LB_FIELD(lb_train_order, to), LB_FIELD(lb_train_order, port),
                   LB_FIELD(lb_train_order, bytes), LB_FIELD(lb_train_order, count),
                   LB_FIELD(lb_train_order, first), LB_FIELD(lb_train_order, period));
static const lb_record_type datagram_request = LB_RECORD_TYPE(
    lb_datagram_request, LB_FIELD(lb_datagram_request, round),
    LB_FIELD(lb_datagram_request, releases),
    LB_LIST_FIELD(lb_datagram_request, trains, train_count, .type = &train_order),
    LB_FIELD(lb_datagram_request, expected), LB_FIELD(lb_datagram_request, deadline));
/* The keys are short because a reply can have over 100,000 of these, and must fit in one line. */
static const lb_record_type datagram_arrival =
    LB_RECORD_TYPE(lb_datagram_arrival, LB_FIELD(lb_datagram_arrival, tag, .key = "t"),
                   LB_FIELD(lb_datagram_arrival, sent, .key = "s"),
                   LB_FIELD(lb_datagram_arrival, arrived, .key = "a"));
static const lb_record_type datagram_reply =
    LB_RECORD_TYPE(lb_datagram_reply,
                   LB_LIST_FIELD(lb_datagram_reply, arrivals, count, .type = &datagram_arrival));
const lb_probe_operation lb_probe_datagrams = {"datagrams", &datagram_request, &datagram_reply};

static const lb_record_type marker_request = LB_RECORD_TYPE(
    lb_marker_request, LB_FIELD(lb_marker_request, from), LB_FIELD(lb_marker_request, bytes));
const lb_probe_operation lb_probe_marker = {"marker", &marker_request, NULL};

static const lb_record_type duration =
    LB_RECORD_TYPE(lb_probe_duration, LB_FIELD(lb_probe_duration, time));
const lb_probe_operation lb_probe_sleep = {"sleep", &duration, NULL};

static const lb_record_type control_request =
    LB_RECORD_TYPE(lb_control_request, LB_FIELD(lb_control_request, request));
const lb_probe_operation lb_probe_control = {"control", &control_request, &duration};

static const lb_record_type signal_request =
    LB_RECORD_TYPE(lb_signal_request, LB_FIELD(lb_signal_request, host),
                   LB_FIELD(lb_signal_request, port), LB_FIELD(lb_signal_request, count));
const lb_probe_operation lb_probe_signal = {"signal", &signal_request, NULL};

static const lb_record_type listen_request = LB_RECORD_TYPE(
    lb_listen_request, LB_FIELD(lb_listen_request, count), LB_FIELD(lb_listen_request, timeout));
static const lb_record_type listen_reply =
    LB_RECORD_TYPE(lb_listen_reply, LB_LIST_FIELD(lb_listen_reply, hops, count));
const lb_probe_operation lb_probe_listen = {"listen", &listen_request, &listen_reply};
