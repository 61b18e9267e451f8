/* The Transaction Buffer: words written to lines that have been asked for. No allocation. */
#pragma once

#include <stddef.h>

#include "dsm/protocol.h"

/* The first `used` entries are in use, and all else is 0. */
typedef struct {
    size_t line_size, entries, used;
    uint64_t *lines;
    uint8_t *storage; /* lb_transaction_buffer_entry_size for each: a line, then a valid bit for
                         each word */
} lb_transaction_buffer;

#define LB_NO_ENTRY SIZE_MAX

static inline size_t lb_transaction_buffer_entry_size(size_t line_size)
{
    return line_size + (line_size / LB_DSM_WORD + 7) / 8;
}

size_t lb_transaction_buffer_find(const lb_transaction_buffer *buffer, uint64_t line);
size_t lb_transaction_buffer_add(lb_transaction_buffer *buffer,
                                 uint64_t line); /* LB_NO_ENTRY if it is full */

/* Whole words. */
void lb_transaction_buffer_write(lb_transaction_buffer *buffer, size_t entry, size_t offset,
                                 const void *from, size_t size);

/* False, with nothing read, unless every word that it touches is valid. */
bool lb_transaction_buffer_read(const lb_transaction_buffer *buffer, size_t entry, size_t offset,
                                void *to, size_t size);

/* Returns the line that has arrived with the valid words laid over it, until the entry's removal.
 */
const uint8_t *lb_transaction_buffer_complete(lb_transaction_buffer *buffer, size_t entry,
                                              const uint8_t *arrived);
void lb_transaction_buffer_remove(lb_transaction_buffer *buffer, size_t entry);
