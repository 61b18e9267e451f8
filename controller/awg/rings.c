#include "controller/awg/rings.h"

#include <string.h>
#include <sys/param.h>

lb_rings lb_rings_of(const lb_topology *topology)
{
    lb_rings rings = {.topology = topology};
    for (uint32_t host = 0; host < MIN(topology->host_count, LB_AWG_MAX_HOSTS); host++)
        rings.next[host] = (host + 1) % topology->host_count;
    return rings;
}

static bool add_ring(lb_rings *rings, const json_t *names, lb_error *error)
{
    uint32_t last = LB_NO_NODE;
    if (json_array_size(names) == 0)
        return lb_bad_input(error, "a ring is a list of one or more hosts");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        uint32_t host = 0;
        if (!lb_topology_host(rings->topology, name ? name : "", &host, error))
            return false;
        if (rings->next[host] != LB_NO_NODE)
            return lb_bad_input(error, "h%u is named twice, and has one laser; name it once", host);
        rings->next[host] = i ? rings->next[last] : host;
        if (i)
            rings->next[last] = host;
        last = host;
    }
    return true;
}

bool lb_rings_set(lb_rings *rings, const json_t *lists, lb_error *error)
{
    lb_rings draft = *rings;
    if (!json_is_array(lists))
        return lb_bad_input(error, LB_RINGS_HINT);
    for (uint32_t host = 0; host < LB_AWG_MAX_HOSTS; host++)
        draft.next[host] = LB_NO_NODE;
    for (size_t i = 0; i < json_array_size(lists); i++)
        if (!add_ring(&draft, json_array_get(lists, i), error))
            return false;
    *rings = draft;
    return true;
}

bool lb_rings_leave(lb_rings *rings, uint32_t host, lb_error *error)
{
    if (rings->next[host] == LB_NO_NODE)
        return lb_bad_input(error, "h%u is in no ring; `lambdabed awg` shows the rings", host);
    uint32_t before = host;
    while (rings->next[before] != host)
        before = rings->next[before];
    rings->next[before] = rings->next[host];
    rings->next[host] = LB_NO_NODE;
    return true;
}

bool lb_rings_join(lb_rings *rings, uint32_t host, uint32_t after, lb_error *error)
{
    uint32_t count = rings->topology->host_count;
    if (rings->next[host] != LB_NO_NODE)
        return lb_bad_input(error, "h%u is in a ring already; have it leave first", host);
    if (after != LB_NO_NODE && rings->next[after] == LB_NO_NODE)
        return lb_bad_input(error, "h%u is in no ring, so h%u cannot follow it; name another host",
                            after, host);
    for (uint32_t back = 1; back < count && after == LB_NO_NODE; back++)
        if (rings->next[(host + count - back) % count] != LB_NO_NODE)
            after = (host + count - back) % count;
    rings->next[host] = after == LB_NO_NODE ? host : rings->next[after];
    if (after != LB_NO_NODE)
        rings->next[after] = host;
    return true;
}

uint32_t lb_rings_successor(const lb_rings *rings, uint32_t host)
{
    uint32_t next = rings->failed[host] ? LB_NO_NODE : rings->next[host];
    while (next != LB_NO_NODE && rings->failed[next])
        next = rings->next[next];
    return next;
}

uint32_t lb_rings_wavelength(const lb_rings *rings, uint32_t host)
{
    uint32_t count = rings->topology->host_count;
    return (lb_rings_successor(rings, host) + count - host) % count;
}

static uint32_t lowest_with(const lb_rings *rings, uint32_t host)
{
    uint32_t lowest = lb_rings_successor(rings, host);
    for (uint32_t at = lowest; at != host && at != LB_NO_NODE;) {
        at = lb_rings_successor(rings, at);
        lowest = MIN(lowest, at);
    }
    return lowest;
}

json_t *lb_rings_ring_json(const lb_rings *rings, uint32_t host)
{
    json_t *names = json_array();
    uint32_t first = lowest_with(rings, host);
    for (uint32_t at = first; at != LB_NO_NODE;) {
        json_array_append_new(names, json_string(rings->topology->nodes[at].name));
        at = lb_rings_successor(rings, at);
        at = at == first ? LB_NO_NODE : at;
    }
    return names;
}

json_t *lb_rings_json(const lb_rings *rings)
{
    json_t *all = json_array();
    for (uint32_t host = 0; host < rings->topology->host_count; host++)
        if (lowest_with(rings, host) == host)
            json_array_append_new(all, lb_rings_ring_json(rings, host));
    return all;
}

json_t *lb_rings_wanted_json(const lb_rings *rings)
{
    lb_rings whole = *rings;
    memset(whole.failed, 0, sizeof whole.failed);
    return lb_rings_json(&whole);
}
