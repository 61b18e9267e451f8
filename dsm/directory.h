/* The home's side of the coherence protocol: a full-map directory. It does no I/O and allocates
 * nothing, so that dsm/tests can explore every order of messages. These invariants hold for a line:
 *   - Every rank with a copy is among its holders. A holder may have dropped a shared copy.
 *   - If it is dirty, it has exactly one holder, and the home's data is stale.
 *   - Its requests are granted in order, each only after all conflicting copies are gone. */
#pragma once

#include <stddef.h>

#include "dsm/protocol.h"

/* A line's data and its entry in the directory. Both start as 0. */
typedef struct {
    uint8_t *data;
    uint64_t *holders; /* a bit for each rank that may have a copy */
    uint8_t *flags;
} lb_directory_line;

typedef struct {
    uint64_t line;
    uint32_t rank, exclusive;
} lb_directory_request;

typedef struct {
    lb_dsm_sender sender;
    size_t line_size;
    lb_directory_request *waiting; /* in order, with room for all that the ranks can have open */
    size_t waiting_count;
} lb_directory;

void lb_directory_receive(lb_directory *directory, lb_directory_line line, lb_dsm_message message);
