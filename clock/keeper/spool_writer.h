/* The timekeeper's side of the spool (common/abi/spool.h). It writes whole chunks, and maps none,
 * since a program could make the file shrink. */
#pragma once

#include <stddef.h>

#include "common/abi/spool.h"

typedef struct {
    int fd; /* -1 for none */
    lb_spool_state *state;
    int64_t chunk;
    size_t used; /* of `records`; 0 without a chunk */
    lb_spool_record records[LB_CHUNK_RECORDS];
} lb_spool_writer;

/* Closes the spool that it had, and takes over `fd`, which may be -1. It sets how large the new one
 * may grow: to a quarter of the free disk, so that the trace itself can still be written. */
void lb_spool_writer_open(lb_spool_writer *writer, int fd, lb_spool_state *state);

/* Returns the record's id, or 0 if the spool is full. */
lb_activity_id lb_spool_writer_append(void *writer, const lb_spool_record *record);

void lb_spool_writer_flush(lb_spool_writer *writer);
