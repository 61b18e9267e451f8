/* The public calls that a rank makes on its own: misses, get and put, fences, atomics and locks. */
#include <inttypes.h>
#include <sys/param.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "dsm/node.h"
#include "dsm/polling.h"

static lb_dsm_node *const node = &lb_dsm_this_node;

static const lb_allocation *check(const char *what, uint64_t address, size_t size, size_t alignment)
{
    const lb_allocation *found = lb_space_find(&node->space, address, size);
    const lb_allocation *near = found ? found : lb_space_near(&node->space, address);
    if (!near)
        lb_dsm_die("rank %u: a %s at %#" PRIx64 " is out of range: nothing is allocated there",
                   node->rank, what, address);
    if (!found)
        lb_dsm_die("rank %u: a %s of %zu bytes at %#" PRIx64
                   " is out of range: that is byte %" PRIu64 " from the allocation at %#" PRIx64
                   ", which has %" PRIu64,
                   node->rank, what, size, address, address - near->base, near->base, near->size);
    if (address % alignment)
        lb_dsm_die("rank %u: a %s at %#" PRIx64 " is not aligned to %zu bytes; use get and put",
                   node->rank, what, address, alignment);
    return found;
}

static void check_buffer(const char *what, const void *buffer, size_t size)
{
    if (!buffer && size > 0)
        lb_dsm_die("rank %u: the buffer of a %s of %zu bytes is NULL", node->rank, what, size);
}

/* The access is counted as a hit, unless the cache has counted it otherwise or it is a load that
 * has waited. */
static void perform(lb_access access, uint64_t *hits)
{
    const lb_cache_counters *counters = &node->counters.cache;
    uint64_t others = counters->write_misses + counters->buffer_merges + counters->buffer_reads;
    *hits += lb_dsm_access(access) != LB_STALL_READ &&
             others == counters->write_misses + counters->buffer_merges + counters->buffer_reads;
}

uint64_t lambdabed_dsm_load_miss(lambdabed_dsm_address address, size_t size)
{
    uint64_t bytes = 0;
    lb_dsm_enter();
    uint64_t buffer_reads = node->counters.cache.buffer_reads;
    check("load", address, size, size);
    perform((lb_access){LB_ACCESS_LOAD, (uint32_t)size, address, &bytes, 0},
            lambdabed_dsm_view.read_hits);
    bool was_buffered = node->counters.cache.buffer_reads != buffer_reads;
    lb_dsm_leave();
    if (was_buffered)
        lb_polling_note_hit(address);
    return bytes;
}

void lambdabed_dsm_store_miss(lambdabed_dsm_address address, uint64_t bytes, size_t size)
{
    lb_dsm_enter();
    check("store", address, size, size);
    perform((lb_access){LB_ACCESS_STORE, (uint32_t)size, address, &bytes, 0},
            &lambdabed_dsm_view.write_hits);
    lb_dsm_leave();
}

static void copy(lb_access_kind kind, uint64_t address, uint8_t *bytes, size_t size, uint64_t *hits)
{
    size_t line = node->space.line_size;
    node->is_copying = lb_begin_work_on(size);
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        piece = MIN(size - done, line - (address + done) % line);
        perform((lb_access){kind, (uint32_t)piece, address + done, bytes + done, 0}, hits);
    }
    lb_end_work_if(node->is_copying);
    node->is_copying = false;
}

/* The lock is given up between stretches, so that other ranks are served meanwhile. */
static size_t stretch_at(uint64_t address, size_t left)
{
    const lambdabed_dsm_options *options = &node->settings.options;
    return MIN(left,
               MIN(LB_DSM_PREFETCH * options->line, options->cache) - address % options->line);
}

void lambdabed_dsm_get(void *to, lambdabed_dsm_address from, size_t size)
{
    check_buffer("get", to, size);
    for (size_t done = 0, stretch = 0; done < size; done += stretch) {
        lb_dsm_enter();
        check("get", from, size, 1);
        uint64_t address = from + done;
        uint64_t missed = node->counters.cache.read_misses;
        uint64_t hits = 0;
        stretch = stretch_at(address, size - done);
        for (uint64_t line = address & lambdabed_dsm_view.line_mask; line < address + stretch;
             line += node->space.line_size)
            lb_cache_prefetch(&node->cache, line);
        missed = node->counters.cache.read_misses - missed;
        lb_dsm_access((lb_access){.kind = LB_ACCESS_ARRIVALS});
        copy(LB_ACCESS_LOAD, address, (uint8_t *)to + done, stretch, &hits);
        lambdabed_dsm_view.read_hits[0] += hits - MIN(missed, hits);
        lb_dsm_leave();
        if (!missed)
            lb_polling_note_hit(address);
    }
}

void lambdabed_dsm_put(lambdabed_dsm_address to, const void *from, size_t size)
{
    check_buffer("put", from, size);
    for (size_t done = 0, stretch = 0; done < size; done += stretch) {
        lb_dsm_enter();
        check("put", to, size, 1);
        stretch = stretch_at(to + done, size - done);
        copy(LB_ACCESS_STORE, to + done, (uint8_t *)from + done, stretch,
             &lambdabed_dsm_view.write_hits);
        lb_dsm_leave();
    }
}

void lambdabed_dsm_store_barrier(void)
{
    lb_dsm_enter();
    lb_cache_store_barrier(&node->cache);
    lb_dsm_leave();
}

void lambdabed_dsm_fence(void)
{
    lb_dsm_enter();
    lb_dsm_access((lb_access){.kind = LB_ACCESS_FENCE});
    lb_dsm_leave();
}

static uint64_t update(lb_access_kind kind, uint64_t address, uint64_t value, uint64_t expected)
{
    lb_dsm_enter();
    check("read and write", address, sizeof value, sizeof value);
    lb_dsm_access((lb_access){.kind = LB_ACCESS_FENCE});
    uint64_t hits = lambdabed_dsm_view.write_hits;
    perform((lb_access){kind, sizeof value, address, &value, expected},
            &lambdabed_dsm_view.write_hits);
    bool has_hit = lambdabed_dsm_view.write_hits != hits;
    lb_dsm_leave();
    if (has_hit)
        lb_polling_note_hit(address);
    return value;
}

uint64_t lambdabed_dsm_fetch_add(lambdabed_dsm_address address, uint64_t value)
{
    return update(LB_ACCESS_ADD, address, value, 0);
}

uint64_t lambdabed_dsm_swap(lambdabed_dsm_address address, uint64_t value)
{
    return update(LB_ACCESS_SWAP, address, value, 0);
}

uint64_t lambdabed_dsm_compare_swap(lambdabed_dsm_address address, uint64_t expected,
                                    uint64_t value)
{
    return update(LB_ACCESS_COMPARE_SWAP, address, value, expected);
}

int lambdabed_dsm_home(lambdabed_dsm_address address)
{
    lb_dsm_enter();
    uint32_t home = lb_space_home(&node->space, check("home", address, 1, 1), address);
    lb_dsm_leave();
    return (int)home;
}

static void lock_or_unlock(lb_dsm_type type, uint64_t address)
{
    lb_dsm_enter();
    uint32_t home = lb_space_home(&node->space, check("lock", address, 1, 1), address);
    size_t held = 0;
    while (held < node->lock_count && node->locks[held] != address)
        held++;
    if (type == LB_DSM_LOCK && held < node->lock_count)
        lb_dsm_die("rank %u locks %#" PRIx64 ", which it holds already", node->rank, address);
    if (type == LB_DSM_UNLOCK && held == node->lock_count)
        lb_dsm_die("rank %u unlocks %#" PRIx64 ", which it does not hold", node->rank, address);
    if (type == LB_DSM_LOCK)
        node->locks = lb_realloc(node->locks, ++node->lock_count, sizeof *node->locks);
    node->locks[held] = type == LB_DSM_LOCK ? address : node->locks[--node->lock_count];
    lb_dsm_synchronize(type, home, address);
    lb_dsm_leave();
}

void lambdabed_dsm_lock(lambdabed_dsm_address address)
{
    lock_or_unlock(LB_DSM_LOCK, address);
}

void lambdabed_dsm_unlock(lambdabed_dsm_address address)
{
    lock_or_unlock(LB_DSM_UNLOCK, address);
}
