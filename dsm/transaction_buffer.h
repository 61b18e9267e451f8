/* The Transaction Buffer of JUMP-1/3-SL. Under PSO it holds the words that have been stored to
 * lines which are requested but have not arrived, so that the program need not wait. It allocates
 * nothing. */
#pragma once

#include <stddef.h>

#include "dsm/protocol.h"

/* The first `used` entries are in use, and all else is 0. */
typedef struct {
    size_t line_size, entries, used;
    uint64_t *lines;
    uint8_t *storage; /* for each entry a line's bytes, and then a valid bit for each word */
} lb_transaction_buffer;

#define LB_NO_ENTRY SIZE_MAX

static inline size_t lb_transaction_buffer_entry_size(size_t line_size)
{
    return line_size + (line_size / LB_DSM_WORD + 7) / 8;
}

/* Both return LB_NO_ENTRY: the first if the line has no entry, the second if the buffer is full. */
size_t lb_transaction_buffer_find(const lb_transaction_buffer *buffer, uint64_t line);
size_t lb_transaction_buffer_add(lb_transaction_buffer *buffer, uint64_t line);

/* The offset and the size are multiples of LB_DSM_WORD. */
void lb_transaction_buffer_write(lb_transaction_buffer *buffer, size_t entry, size_t offset,
                                 const void *from, size_t size);

/* False, with nothing read, unless every word that it touches is valid. */
bool lb_transaction_buffer_read(const lb_transaction_buffer *buffer, size_t entry, size_t offset,
                                void *to, size_t size);

/* Lays the valid words over the line that has arrived. The result lasts until the next removal. */
const uint8_t *lb_transaction_buffer_complete(lb_transaction_buffer *buffer, size_t entry,
                                              const uint8_t *arrived);
void lb_transaction_buffer_remove(lb_transaction_buffer *buffer, size_t entry);
