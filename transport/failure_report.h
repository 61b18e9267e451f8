/* The failures that end a job, and when the user is told of them. Only the first is reported,
 * and always from lb_transport_progress. These functions need `progressing`, and `sending` must
 * be free. */
#pragma once

#include "transport/shared_state.h"

void lb_failure_set(lb_transport *transport, const char *text);

/* Also stops all delivery from the peer. */
void lb_failure_corrupt_data(lb_transport *transport, lb_peer *peer, const lb_error *cause);

/* It is no failure if the peer has said goodbye. */
void lb_failure_peer_lost(lb_transport *transport, const lb_peer *peer, const char *why);

/* Calls the user's `fail` if a failure is due. */
void lb_failure_report(lb_transport *transport);
