#include "dsm/cache.h"

static size_t offset_of(const lb_cache *cache, uint64_t address)
{
    return address & cache->view->geometry >> 32;
}

static size_t slot_of(const lb_cache *cache, uint64_t address)
{
    return offset_of(cache, address) >> (cache->view->geometry & 63);
}

static uint8_t *data_at(const lb_cache *cache, uint64_t address)
{
    return cache->view->data + offset_of(cache, address);
}

static uint64_t tag_at(const lb_cache *cache, uint64_t address)
{
    return cache->view->tags[slot_of(cache, address)];
}

static bool owns(const lb_cache *cache, uint64_t line)
{
    return tag_at(cache, line) == line && cache->view->dirty[slot_of(cache, line)];
}

static void set_tag(const lb_cache *cache, uint64_t line, uint64_t tag, bool dirty)
{
    __atomic_store_n(&cache->view->dirty[slot_of(cache, line)], dirty, __ATOMIC_RELEASE);
    __atomic_store_n(&cache->view->tags[slot_of(cache, line)], tag, __ATOMIC_RELEASE);
}

static void send_to_home(const lb_cache *cache, lb_dsm_type type, uint64_t line,
                         const uint8_t *data)
{
    cache->counters->write_backs += data != NULL;
    lb_dsm_send(&cache->sender, type, cache->home_of(cache->sender.context, line), line, data);
}

/* Evicts what is in the slot. A shared copy is dropped silently. If the slot was reserved for
 * another line, that line is written back as soon as it arrives. */
static void reserve_slot(lb_cache *cache, uint64_t line)
{
    uint64_t tag = tag_at(cache, line);
    bool evicts = !(tag & LB_TAG_AWAITED) && tag != line;
    cache->counters->evictions += evicts;
    if (evicts && owns(cache, tag))
        send_to_home(cache, LB_DSM_WRITE_BACK, tag, data_at(cache, tag));
    set_tag(cache, line, line | LB_TAG_AWAITED, false);
}

static void ask_to_read(lb_cache *cache, uint64_t line)
{
    reserve_slot(cache, line);
    cache->reads_open++;
    cache->counters->read_misses++;
    send_to_home(cache, LB_DSM_READ, line, NULL);
}

static lb_stall try_load(lb_cache *cache, const lb_access *load, uint64_t line)
{
    if (tag_at(cache, line) == line) {
        memcpy(load->bytes, data_at(cache, load->address), load->size);
        return LB_DONE;
    }
    size_t entry = lb_transaction_buffer_find(&cache->buffer, line);
    if (entry != LB_NO_ENTRY &&
        lb_transaction_buffer_read(&cache->buffer, entry, load->address - line, load->bytes,
                                   load->size)) {
        cache->counters->buffer_reads++;
        return LB_DONE;
    }
    if (entry != LB_NO_ENTRY)
        reserve_slot(cache, line);
    else if (cache->reads_open == 0)
        ask_to_read(cache, line);
    return LB_STALL_READ;
}

static void change(uint8_t *data, const lb_access *access)
{
    if (access->kind == LB_ACCESS_STORE) {
        memcpy(data, access->bytes, access->size);
        return;
    }
    uint64_t old = 0;
    uint64_t value = 0;
    memcpy(&old, data, sizeof old);
    memcpy(&value, access->bytes, sizeof value);
    value += access->kind == LB_ACCESS_ADD ? old : 0;
    if (access->kind != LB_ACCESS_COMPARE_SWAP || old == access->expected)
        memcpy(data, &value, sizeof value);
    memcpy(access->bytes, &old, sizeof old);
}

/* What cannot be buffered waits for its line: an atomic, or a part of a word. */
static lb_stall try_store(lb_cache *cache, const lb_access *store, uint64_t line)
{
    if (cache->view->barrier && cache->buffer.used > 0)
        return LB_STALL_FENCE;
    cache->view->barrier = false;
    if (owns(cache, line)) {
        change(data_at(cache, store->address), store);
        return LB_DONE;
    }
    bool buffered = cache->buffers_stores && store->kind == LB_ACCESS_STORE &&
                    (store->address | store->size) % LB_DSM_WORD == 0;
    size_t entry = lb_transaction_buffer_find(&cache->buffer, line);
    bool fresh = entry == LB_NO_ENTRY;
    if (fresh && (entry = lb_transaction_buffer_add(&cache->buffer, line)) == LB_NO_ENTRY)
        return LB_STALL_FULL;
    reserve_slot(cache, line);
    if (fresh)
        send_to_home(cache, LB_DSM_READ_EXCLUSIVE, line, NULL);
    cache->counters->write_misses += fresh;
    cache->counters->buffer_merges += buffered && !fresh;
    if (buffered)
        lb_transaction_buffer_write(&cache->buffer, entry, store->address - line, store->bytes,
                                    store->size);
    return buffered ? LB_DONE : LB_STALL_WRITE;
}

/* A stalled access is tried again whenever a line arrives, before the line can be taken away. */
lb_stall lb_cache_start(lb_cache *cache, lb_access access)
{
    uint64_t line = access.address & cache->view->line_mask;
    lb_stall stall = LB_DONE;
    if (access.kind == LB_ACCESS_FENCE)
        stall = cache->buffer.used > 0 ? LB_STALL_FENCE : LB_DONE;
    else if (access.kind == LB_ACCESS_ARRIVALS)
        stall = cache->reads_open > 0 ? LB_STALL_READ : LB_DONE;
    else if (access.kind == LB_ACCESS_LOAD)
        stall = try_load(cache, &access, line);
    else
        stall = try_store(cache, &access, line);
    cache->access = stall ? access : (lb_access){0};
    return stall;
}

void lb_cache_store_barrier(lb_cache *cache)
{
    cache->view->barrier = cache->buffer.used > 0;
}

void lb_cache_prefetch(lb_cache *cache, uint64_t line)
{
    uint64_t tag = tag_at(cache, line);
    if (tag != line && (tag == LB_TAG_EMPTY || !(tag & LB_TAG_AWAITED)) &&
        lb_transaction_buffer_find(&cache->buffer, line) == LB_NO_ENTRY)
        ask_to_read(cache, line);
}

static void install(const lb_cache *cache, uint64_t line, const uint8_t *data, bool dirty)
{
    memcpy(data_at(cache, line), data, cache->buffer.line_size);
    set_tag(cache, line, line, dirty);
}

static void take_line(lb_cache *cache, lb_dsm_message message)
{
    uint64_t line = message.address;
    if (message.type == LB_DSM_SHARED) {
        cache->reads_open--;
        install(cache, line, message.data, false);
    } else {
        size_t entry = lb_transaction_buffer_find(&cache->buffer, line);
        const uint8_t *data = lb_transaction_buffer_complete(&cache->buffer, entry, message.data);
        if (tag_at(cache, line) == (line | LB_TAG_AWAITED))
            install(cache, line, data, true);
        else
            send_to_home(cache, LB_DSM_WRITE_BACK, line, data);
        lb_transaction_buffer_remove(&cache->buffer, entry);
    }
    if (cache->access.kind)
        lb_cache_start(cache, cache->access);
}

/* A write hit announces its line and then reads the tag, while this changes the tag and then reads
 * the announcement. So either the hit sees the new tag and misses, or this waits for the hit. */
static void relinquish(const lb_cache *cache, uint64_t line, bool keeps_copy)
{
    set_tag(cache, line, keeps_copy ? line : LB_TAG_EMPTY, false);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    while (__atomic_load_n(&cache->view->writing, __ATOMIC_SEQ_CST) == line)
        cache->pause();
    send_to_home(cache, keeps_copy ? LB_DSM_WRITE_THROUGH : LB_DSM_WRITE_BACK, line,
                 data_at(cache, line));
}

/* An invalidation for a line that is awaited is older than the reply, and is only acknowledged. A
 * recall for one that is not owned has crossed its write-back. */
void lb_cache_receive(lb_cache *cache, lb_dsm_message message)
{
    uint64_t line = message.address;
    if (message.data) {
        take_line(cache, message);
    } else if (message.type == LB_DSM_INVALIDATE) {
        cache->counters->invalidations++;
        if (tag_at(cache, line) == line)
            set_tag(cache, line, LB_TAG_EMPTY, false);
        lb_dsm_send(&cache->sender, LB_DSM_INVALIDATED, message.peer, line, NULL);
    } else if (owns(cache, line)) {
        cache->counters->invalidations += message.type == LB_DSM_RECALL;
        relinquish(cache, line, message.type == LB_DSM_DOWNGRADE);
    }
}

void lb_cache_forget(lb_cache *cache, uint64_t from, uint64_t to)
{
    for (uint64_t line = from; line < to; line += cache->buffer.line_size)
        if (tag_at(cache, line) == line)
            set_tag(cache, line, LB_TAG_EMPTY, false);
}
