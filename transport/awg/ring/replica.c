#include "transport/awg/ring/replica.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/abi/awg_model.h"
#include "common/memory.h"

#define PAGE 4096

typedef struct {
    lb_region region;
    uint32_t host, port;
    char name[LB_REGION_NAME];
} entry;

typedef struct {
    uint32_t count;
    /* Sorted by offset. Each port that has a named region open has an empty entry before it. */
    entry entries[LB_MAX_REGIONS];
} directory;

struct lb_replica {
    uint8_t *image;
    size_t memory, size;
    directory *directory;
    bool *written; /* by page */
};

size_t lb_replica_image_size(size_t memory)
{
    return roundup(memory, PAGE) + roundup(sizeof(directory), PAGE);
}

lb_replica *lb_replica_new(uint8_t *image, size_t memory)
{
    lb_replica *replica = lb_malloc(sizeof *replica);
    size_t size = lb_replica_image_size(memory);
    *replica = (lb_replica){image, memory, size, (directory *)(image + roundup(memory, PAGE)),
                            lb_calloc(size / PAGE, sizeof(bool))};
    return replica;
}

void lb_replica_free(lb_replica *replica)
{
    free(replica->written);
    free(replica);
}

/* Pages that were never written to are left alone, and so take none of the machine's memory. */
static void clear(lb_replica *replica, size_t from, size_t to)
{
    for (size_t end = 0; from < to; from = end) {
        end = MIN(roundup(from + 1, PAGE), to);
        if (replica->written[from / PAGE])
            memset(replica->image + from, 0, end - from);
    }
}

void lb_replica_wipe(lb_replica *replica)
{
    clear(replica, 0, replica->size);
    memset(replica->written, 0, replica->size / PAGE * sizeof(bool));
}

static void mark_written(lb_replica *replica, size_t from, size_t to)
{
    for (size_t page = from / PAGE; page * PAGE < to; page++)
        replica->written[page] = true;
}

void lb_replica_restore(lb_replica *replica, uint32_t offset, const uint8_t *bytes, size_t size)
{
    if (size == 0 || offset + size > replica->size)
        return;
    memcpy(replica->image + offset, bytes, size);
    mark_written(replica, offset, offset + size);
}

void lb_replica_write(lb_replica *replica, uint32_t offset, const uint8_t *bytes, size_t size)
{
    if (offset + size <= replica->memory)
        lb_replica_restore(replica, offset, bytes, size);
}

const uint8_t *lb_replica_next_written(const lb_replica *replica, uint32_t *offset, size_t max,
                                       size_t *size)
{
    while (*offset < replica->size && !replica->written[*offset / PAGE])
        *offset = roundup(*offset + 1, PAGE);
    *size = MIN(max, PAGE - *offset % PAGE);
    return *offset < replica->size ? replica->image + *offset : NULL;
}

/* The directory arrives over the ring like the rest, so nothing in it is taken on trust. */
static uint32_t count_of(const lb_replica *replica)
{
    return MIN(replica->directory->count, LB_MAX_REGIONS);
}

static void set_count(lb_replica *replica, uint32_t count)
{
    directory *all = replica->directory;
    all->count = count;
    mark_written(replica, (size_t)((uint8_t *)all - replica->image),
                 (size_t)((uint8_t *)(all->entries + count) - replica->image));
}

static lb_grant grant(const lb_replica *replica, lb_region region)
{
    lb_grant made = {region, .crowded = count_of(replica) >= LB_MAX_REGIONS - 1};
    for (uint32_t i = 0; i < count_of(replica); i++)
        made.in_use += roundup(replica->directory->entries[i].region.size, LB_REGION_GRAIN);
    return made;
}

static bool is_named(const entry *one, const lb_claim *claim)
{
    return claim->name[0] && strncmp(one->name, claim->name, LB_REGION_NAME) == 0;
}

/* The place of the claim's name, or the count. */
static uint32_t find(const lb_replica *replica, const lb_claim *claim)
{
    uint32_t place = 0;
    while (place < count_of(replica) && !is_named(&replica->directory->entries[place], claim))
        place++;
    return place;
}

static void insert(lb_replica *replica, uint32_t place, entry fresh)
{
    entry *entries = replica->directory->entries;
    uint32_t count = count_of(replica);
    memmove(entries + place + 1, entries + place, (count - place) * sizeof *entries);
    entries[place] = fresh;
    set_count(replica, count + 1);
}

/* In the first gap that is large enough. Returns whether there is one. */
static bool allocate(lb_replica *replica, entry fresh, uint32_t *place)
{
    const entry *entries = replica->directory->entries;
    uint64_t offset = 0;
    for (*place = 0;
         *place < count_of(replica) && offset + fresh.region.size > entries[*place].region.offset;
         ++*place)
        offset = roundup((uint64_t)entries[*place].region.offset + entries[*place].region.size,
                         LB_REGION_GRAIN);
    if (offset + fresh.region.size > replica->memory)
        return false;
    fresh.region.offset = (uint32_t)offset;
    insert(replica, *place, fresh);
    if (fresh.name[0])
        clear(replica, offset, offset + fresh.region.size);
    return true;
}

lb_grant lb_replica_claim(lb_replica *replica, const lb_claim *claim, uint32_t host, uint32_t port)
{
    lb_grant none = grant(replica, (lb_region){0});
    entry fresh = {.region.size = claim->size, .host = host, .port = port};
    memcpy(fresh.name, claim->name, LB_REGION_NAME);
    uint32_t place = find(replica, claim);
    bool fits =
        claim->size && (uint64_t)none.in_use + claim->size + claim->spare <= replica->memory;
    if (none.crowded || (place == count_of(replica) && !(fits && allocate(replica, fresh, &place))))
        return none;
    lb_region region = replica->directory->entries[place].region;
    if (claim->name[0])
        insert(replica, place, (entry){.region.offset = region.offset, .host = host, .port = port});
    return grant(replica, region);
}

typedef struct {
    const lb_claim *claim; /* or NULL, and then `hosts` are those that stay */
    uint64_t hosts;
    uint32_t port;
} selection;

static bool is_released(const entry *one, const selection *which)
{
    bool of_hosts = which->hosts >> one->host % LB_AWG_MAX_HOSTS & 1;
    if (!which->claim)
        return !one->name[0] && !of_hosts;
    if (one->name[0] || which->claim->name[0])
        return is_named(one, which->claim);
    return of_hosts && one->port == which->port &&
           (which->claim->offset == LB_ALL_REGIONS || which->claim->offset == one->region.offset);
}

static lb_region release(lb_replica *replica, const selection *which)
{
    entry *entries = replica->directory->entries;
    lb_region last = {0};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count_of(replica); i++) {
        if (is_released(&entries[i], which))
            last = entries[i].region;
        else
            entries[kept++] = entries[i];
    }
    if (kept != count_of(replica))
        set_count(replica, kept);
    return last;
}

lb_grant lb_replica_release(lb_replica *replica, const lb_claim *claim, uint32_t host,
                            uint32_t port)
{
    const entry *entries = replica->directory->entries;
    uint32_t place = find(replica, claim);
    if (place > 0 && place < count_of(replica) && entries[place - 1].region.size == 0)
        return (lb_grant){.open = true};
    return grant(replica, release(replica, &(selection){claim, UINT64_C(1) << host, port}));
}

void lb_replica_keep_only(lb_replica *replica, uint64_t hosts)
{
    release(replica, &(selection){.hosts = hosts});
}
