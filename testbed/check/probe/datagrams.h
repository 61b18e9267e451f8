/* The probe's UDP side: datagrams that are sent at given times, and timed as they arrive. */
#pragma once

#include "testbed/check/probe/protocol.h"

/* Opens the socket on which this probe receives. Returns its port, or 0. */
unsigned lb_datagrams_open(lb_error *error);

/* Runs one round, which begins now. */
bool lb_datagrams_exchange(const lb_datagram_request *request, lb_datagram_reply *reply,
                           lb_error *error);

bool lb_datagrams_send_marker(const lb_marker_request *request, lb_error *error);
