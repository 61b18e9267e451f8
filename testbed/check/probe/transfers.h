/* The probe's TCP side: transfers whose every byte the receiver verifies. Each connection has a
 * thread at either end. */
#pragma once

#include "testbed/check/probe/protocol.h"

/* Accepts other probes' transfers from now on. Returns the port, or 0. */
unsigned lb_transfers_serve(lb_error *error);

void lb_transfers_run(const lb_transfer_request *request, lb_transfer_reply *reply);
