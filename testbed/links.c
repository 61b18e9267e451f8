#include "testbed/links.h"

#include <string.h>

#include "common/memory.h"
#include "testbed/files.h"
#include "testbed/init/init.h"

static json_t *direction(const json_t *link, size_t which)
{
    return json_array_get(json_object_get(link, "directions"), which);
}

static void add_to(json_t *object, const char *key, long long amount)
{
    json_object_set_new(object, key, json_integer(lb_json_integer(object, key) + amount));
}

static const json_t *counters_at(const lb_topology *topology, const json_t *nodes,
                                 const lb_link_end *end)
{
    return json_object_get(json_object_get(nodes, topology->nodes[end->node].name), end->interface);
}

static void add_drops(json_t *way, const json_t *sender, const json_t *receiver)
{
    long long own =
        lb_json_integer(sender, "line_drops") + lb_json_integer(receiver, "socket_drops");
    add_to(way, "drops", own + lb_json_integer(sender, "queue_drops"));
    add_to(way, "emulator_drops", own);
}

static json_t *management_direction(const char *from, const char *to, const json_t *sender)
{
    return json_pack("{ss ss sI sI sI sI}", "from", from, "to", to, "bytes",
                     lb_json_integer(sender, "tx_bytes"), "packets",
                     lb_json_integer(sender, "tx_packets"), "drops",
                     lb_json_integer(sender, "tx_dropped"), "emulator_drops",
                     lb_json_integer(sender, "tx_dropped"));
}

static json_t *management_link(const char *host, const json_t *nodes)
{
    const json_t *lower = json_object_get(json_object_get(nodes, host), "mgmt0");
    const json_t *upper = json_object_get(json_object_get(nodes, LB_HEAD_NAME), host);
    return json_pack("{ss ss sI s[oo]}", "name", lb_path_of("%s-" LB_HEAD_NAME, host).text, "kind",
                     "management", "bytes",
                     lb_json_integer(lower, "tx_bytes") + lb_json_integer(upper, "tx_bytes"),
                     "directions", management_direction(host, LB_HEAD_NAME, lower),
                     management_direction(LB_HEAD_NAME, host, upper));
}

/* No switch sees a direct link, so its receivers count. */
static void add_arrivals(json_t *link, size_t which, const json_t *receiver)
{
    add_to(link, "bytes", lb_json_integer(receiver, "rx_bytes"));
    add_to(direction(link, which), "bytes", lb_json_integer(receiver, "rx_bytes"));
    add_to(direction(link, which), "packets", lb_json_integer(receiver, "rx_packets"));
}

void lb_links_complete(json_t *links, const lb_topology *topology, const json_t *nodes)
{
    for (size_t i = 0; i < topology->link_count; i++) {
        const json_t *lower = counters_at(topology, nodes, &topology->links[i].lower);
        const json_t *upper = counters_at(topology, nodes, &topology->links[i].upper);
        for (size_t way = 0; way < 2 && topology->links[i].kind == LB_LINK_DIRECT; way++)
            add_arrivals(json_array_get(links, i), way, way ? lower : upper);
        add_drops(direction(json_array_get(links, i), 0), lower, upper);
        add_drops(direction(json_array_get(links, i), 1), upper, lower);
    }
    for (uint32_t host = 0; host < topology->host_count; host++)
        json_array_append_new(links, management_link(topology->nodes[host].name, nodes));
}

static bool subtract(json_t *counters, const json_t *earlier, const char *key)
{
    add_to(counters, key, -lb_json_integer(earlier, key));
    return lb_json_integer(counters, key) >= 0;
}

bool lb_links_subtract(json_t *links, const json_t *earlier, lb_error *error)
{
    static const char *const keys[] = {"bytes", "packets", "drops", "emulator_drops"};
    for (size_t i = 0; i < json_array_size(links); i++) {
        json_t *link = json_array_get(links, i);
        const json_t *before = json_array_get(earlier, i);
        bool forward = subtract(link, before, "bytes");
        for (size_t way = 0; way < 2; way++)
            for (size_t k = 0; k < LB_COUNT(keys); k++)
                forward =
                    forward && subtract(direction(link, way), direction(before, way), keys[k]);
        if (!forward)
            return lb_fail(error, "a counter of link %s was reset, as when its switch restarts",
                           lb_json_text(link, "name"));
    }
    return true;
}

long long lb_links_bytes(const json_t *links, const char *kind)
{
    long long bytes = 0;
    for (size_t i = 0; i < json_array_size(links); i++)
        if (strcmp(lb_json_text(json_array_get(links, i), "kind"), kind) == 0)
            bytes += lb_json_integer(json_array_get(links, i), "bytes");
    return bytes;
}
