#include "clock/keeper/flow_cache.h"

#include <net/ethernet.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "controller/openflow/numbers.h"

#define ANY_PORT 0
#define FIRST_RESERVED_PORT 0xffffff00U
#define MAX_ENTRIES (1 << 20) /* A scan of addresses is not to exhaust the memory. */

typedef struct {
    uint64_t destination; /* with the port and the tag; never 0 */
    uint64_t connection;  /* the IPv4 source and TCP's ports */
    uint64_t rest;        /* the Ethernet destination and IP's protocol */
} cache_key;

typedef struct lb_cached {
    cache_key key;
    uint32_t out_port;
} lb_cached;

static uint64_t destination_of(uint32_t in_port, const lb_packet *packet)
{
    bool tagged = lb_get16(packet->bytes + ETHER_HDR_LEN - 2) == ETHERTYPE_VLAN &&
                  packet->size >= ETHER_HDR_LEN + 2;
    uint64_t tag = tagged ? OF_VLAN_PRESENT | (lb_get16(packet->bytes + ETHER_HDR_LEN) & 0xfff) : 0;
    uint64_t address =
        packet->ip ? UINT64_C(1) << 32 | lb_get32(packet->bytes + packet->ip + LB_IP_DESTINATION)
                   : 0;
    return UINT64_C(1) << 63 | (uint64_t)in_port << 46 | tag << 33 | address;
}

static cache_key key_of(const lb_flow_cache *cache, uint32_t in_port, const lb_packet *packet)
{
    cache_key key = {.destination = destination_of(in_port, packet)};
    if (!cache->is_by_connection || !packet->ip)
        return key;
    const uint8_t *bytes = packet->bytes;
    key.connection = (uint64_t)lb_get32(bytes + packet->ip + LB_IP_SOURCE) << 32 |
                     (packet->tcp ? lb_get32(bytes + packet->tcp) : 0);
    key.rest = (uint64_t)lb_get32(bytes) << 32 | lb_get16(bytes + 4) << 16 |
               bytes[packet->ip + LB_IP_PROTOCOL];
    return key;
}

static bool is_taken(const lb_cached *entry)
{
    return entry->key.destination != 0;
}

static lb_cached *place_of(const lb_flow_cache *cache, cache_key key)
{
    uint64_t mixed = key.destination + key.connection * 0xbf58476d1ce4e5b9U;
    size_t index = (size_t)((mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15U >> 32);
    for (;; index++) {
        lb_cached *entry = &cache->entries[index & (cache->room - 1)];
        if (!is_taken(entry) || memcmp(&entry->key, &key, sizeof key) == 0)
            return entry;
    }
}

static void grow(lb_flow_cache *cache)
{
    lb_flow_cache old = *cache;
    cache->room = old.room ? 2 * old.room : 64;
    cache->entries = lb_calloc(cache->room, sizeof *cache->entries);
    for (size_t i = 0; i < old.room; i++)
        if (is_taken(&old.entries[i]))
            *place_of(cache, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

/* A switch never sends a packet back unasked. So an answer holds for all ports but the one that it
 * names, and a drop may be for that reason alone. */
bool lb_flow_cache_find(const lb_flow_cache *cache, uint32_t in_port, const lb_packet *packet,
                        uint32_t *out_port)
{
    if (!cache->count)
        return false;
    const lb_cached *entry = place_of(cache, key_of(cache, ANY_PORT, packet));
    if (!is_taken(entry) || entry->out_port == in_port)
        entry = place_of(cache, key_of(cache, in_port, packet));
    *out_port = entry->out_port;
    return is_taken(entry);
}

void lb_flow_cache_store(lb_flow_cache *cache, uint32_t in_port, const lb_packet *packet,
                         uint32_t out_port)
{
    if (!cache->is_usable || cache->count == MAX_ENTRIES)
        return;
    if (2 * ++cache->count > cache->room)
        grow(cache);
    bool general = !cache->matches_port && out_port != LB_DROPPED && out_port != in_port;
    cache_key key = key_of(cache, general ? ANY_PORT : in_port, packet);
    *place_of(cache, key) = (lb_cached){key, out_port};
}

void lb_flow_cache_clear(lb_flow_cache *cache)
{
    free(cache->entries);
    *cache = (lb_flow_cache){0};
}

void lb_flow_cache_reset(lb_flow_cache *cache, lb_bytes flows, lb_bytes groups)
{
    lb_flow_cache_clear(cache);
    cache->is_usable = true;
    for (lb_of_flow_entry entry; flows.size > 0 && cache->is_usable;) {
        cache->is_usable =
            lb_of_take_flow(&flows, &entry) && entry.ordinary &&
            (entry.flow.output < FIRST_RESERVED_PORT || entry.flow.output == OF_PORT_IN);
        cache->matches_port |= entry.flow.in_port != 0;
        cache->is_by_connection |= entry.flow.group || entry.flow.protocol;
    }
    for (lb_of_group_entry entry; groups.size > 0 && cache->is_usable;)
        cache->is_usable = lb_of_take_group(&groups, &entry) && entry.ordinary;
}
