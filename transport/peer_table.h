/* The table of peers. The job's own ranks are an array, and processes of other jobs, as after
 * MPI_Comm_spawn, are added as they appear. No peer is removed before the transport closes, so a
 * pointer to one stays valid. While the transport runs, these functions need `sending`. */
#pragma once

#include "transport/shared_state.h"

void lb_peer_table_create(lb_transport *transport, const lb_endpoint_address *endpoints,
                          uint32_t ranks);
void lb_peer_table_destroy(lb_transport *transport);

/* Adds the peer if it is new. */
lb_peer *lb_peer_table_find(lb_transport *transport, lb_name name);

/* Has every path say what it waits for with every peer. */
void lb_peer_table_describe(const lb_transport *transport, FILE *out);

/* Writes one line of such a description. */
void lb_peer_describe(const lb_peer *peer, FILE *out, const char *format, ...) LB_PRINTF(3, 4);

/* A rank of a large job talks to few of the others, and a peer takes 2 KiB. So a member of the job
 * has its place from the start, but is all zeros until one of these or lb_peer_table_find makes it.
 * They need `sending`, unless it has been made. The second takes any peer. */
lb_peer *lb_peer_table_member(lb_transport *transport, uint32_t rank);
void lb_peer_table_make(lb_transport *transport, const lb_peer *peer);
