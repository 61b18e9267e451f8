#include "dsm/transaction_buffer.h"

#include <string.h>

static uint8_t *data_of(const lb_transaction_buffer *buffer, size_t entry)
{
    return buffer->storage + entry * lb_transaction_buffer_entry_size(buffer->line_size);
}

static bool is_valid(const lb_transaction_buffer *buffer, size_t entry, size_t word)
{
    return data_of(buffer, entry)[buffer->line_size + word / 8] >> word % 8 & 1;
}

size_t lb_transaction_buffer_find(const lb_transaction_buffer *buffer, uint64_t line)
{
    for (size_t entry = 0; entry < buffer->used; entry++)
        if (buffer->lines[entry] == line)
            return entry;
    return LB_NO_ENTRY;
}

size_t lb_transaction_buffer_add(lb_transaction_buffer *buffer, uint64_t line)
{
    if (buffer->used == buffer->entries)
        return LB_NO_ENTRY;
    buffer->lines[buffer->used] = line;
    return buffer->used++;
}

void lb_transaction_buffer_write(lb_transaction_buffer *buffer, size_t entry, size_t offset,
                                 const void *from, size_t size)
{
    uint8_t *data = data_of(buffer, entry);
    memcpy(data + offset, from, size);
    for (size_t word = offset / LB_DSM_WORD; word < (offset + size) / LB_DSM_WORD; word++)
        data[buffer->line_size + word / 8] |= (uint8_t)(1 << word % 8);
}

bool lb_transaction_buffer_read(const lb_transaction_buffer *buffer, size_t entry, size_t offset,
                                void *to, size_t size)
{
    for (size_t word = offset / LB_DSM_WORD; word * LB_DSM_WORD < offset + size; word++)
        if (!is_valid(buffer, entry, word))
            return false;
    memcpy(to, data_of(buffer, entry) + offset, size);
    return true;
}

const uint8_t *lb_transaction_buffer_complete(lb_transaction_buffer *buffer, size_t entry,
                                              const uint8_t *arrived)
{
    uint8_t *data = data_of(buffer, entry);
    for (size_t offset = 0; offset < buffer->line_size; offset += LB_DSM_WORD)
        if (!is_valid(buffer, entry, offset / LB_DSM_WORD))
            memcpy(data + offset, arrived + offset, LB_DSM_WORD);
    return data;
}

void lb_transaction_buffer_remove(lb_transaction_buffer *buffer, size_t entry)
{
    size_t size = lb_transaction_buffer_entry_size(buffer->line_size);
    size_t last = --buffer->used;
    memmove(data_of(buffer, entry), data_of(buffer, last), size);
    memset(data_of(buffer, last), 0, size);
    buffer->lines[entry] = buffer->lines[last];
    buffer->lines[last] = 0;
}
