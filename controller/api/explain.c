#include "controller/api/explain.h"

#include "common/memory.h"
#include "common/units.h"
#include "controller/api/explain_schedule.h"
#include "controller/api/explain_switched.h"

typedef struct {
    lb_forwarding *forwarding;
    const lb_live_planning *replanner;
    const lb_rings *rings;
    const lb_topology *topology;
    lb_placement job;  /* with one rank on each of its hosts */
    uint32_t from, to; /* ranks */
    uint64_t size;
    bool has_path; /* of shortest hops, as opposed to the plan's shares */
    bool has_user_route;
    bool replies_take_circuits;
} query;

static const char *name_of(const query *asked, uint32_t rank)
{
    return asked->topology->nodes[asked->job.hosts[rank]].name;
}

static uint32_t leaf_of(const query *asked, uint32_t rank)
{
    return lb_topology_leaf(asked->topology, asked->job.hosts[rank]);
}

static const char *leaf_name(const query *asked, uint32_t rank)
{
    return asked->topology->nodes[lb_topology_leaf_node(asked->topology, leaf_of(asked, rank))]
        .name;
}

static json_t *why_uplink(const query *asked)
{
    const lb_optical *optical = &asked->topology->optical;
    if (optical->node == LB_NO_NODE)
        return json_string("the cluster has no optical network");
    if (asked->size < optical->threshold &&
        asked->size >= lb_method_rule(asked->topology, asked->replanner->method).direct_threshold)
        return json_sprintf("no circuit joins the two hosts, and a message below %s takes no relay",
                            lb_format_bytes(optical->threshold).text);
    if (asked->size < optical->threshold)
        return json_sprintf("the message is below the threshold of %s",
                            lb_format_bytes(optical->threshold).text);
    const lb_circuit_table *table = asked->replanner->circuits;
    bool has_shares = lb_planner_of(asked->replanner->method)->splits_traffic;
    for (size_t i = 0; i < table->count && has_shares; i++) {
        const lb_circuit *each = &table->circuits[i];
        lb_host_pair leaves = {lb_topology_leaf(asked->topology, each->hosts[0]),
                               lb_topology_leaf(asked->topology, each->hosts[1])};
        if (each->state == LB_CIRCUIT_UP && each->origin != LB_ORIGIN_LEASED &&
            !lb_circuit_is_cut(table, each) &&
            lb_same_hosts(leaves,
                          (lb_host_pair){leaf_of(asked, asked->from), leaf_of(asked, asked->to)}))
            return json_sprintf("the plan, %s, leaves this share to the %s",
                                lb_method_name(asked->replanner->method),
                                asked->topology->is_tree ? "uplink" : "packet network");
    }
    return json_sprintf("no working circuit between the job's hosts leads from %s to %s",
                        leaf_name(asked, asked->from), leaf_name(asked, asked->to));
}

static json_t *why(const query *asked, uint32_t at, lb_route hop)
{
    if (asked->has_user_route)
        return json_string(hop.remote ? "your route leads this way, over a circuit"
                           : at == asked->from && hop.via == asked->to
                               ? "your routes leave this share to the packet network"
                               : "your route leads this way, and no circuit joins the two hosts");
    const lb_switching *switching = lb_forwarding_switching(asked->forwarding);
    if (switching)
        return lb_explain_switched_reason(
            switching, (lb_host_pair){asked->job.hosts[at], asked->job.hosts[asked->to]},
            asked->size);
    json_t *scheduled = lb_explain_schedule(
        lb_forwarding_scheduling(asked->forwarding),
        (lb_host_pair){asked->job.hosts[at], asked->job.hosts[asked->to]}, asked->size);
    if (scheduled)
        return scheduled;
    if (hop.remote)
        return json_sprintf("%s has a circuit %s %s", name_of(asked, at),
                            hop.via == asked->to ? "to"
                            : leaf_of(asked, hop.via) == leaf_of(asked, asked->to)
                                ? "to the leaf of"
                                : "on the shortest path to",
                            name_of(asked, asked->to));
    if (hop.via != asked->to && asked->has_path)
        return json_sprintf("%s is on the same leaf, and has a circuit on the shortest path",
                            name_of(asked, hop.via));
    if (hop.via != asked->to)
        return json_sprintf("the plan, %s, gives this share to the relay %s, to spare busier links",
                            lb_method_name(asked->replanner->method), name_of(asked, hop.via));
    if (leaf_of(asked, at) == leaf_of(asked, asked->to))
        return json_sprintf("both are on the leaf switch %s", leaf_name(asked, at));
    return why_uplink(asked);
}

static lb_route_table table_at(query *asked, uint32_t rank)
{
    asked->job.rank = rank;
    return lb_forwarding_table(asked->forwarding, &asked->job);
}

/* The next hop of what a rank relays. */
static lb_route hop_at(query *asked, uint32_t at, uint32_t to)
{
    lb_route_table table = table_at(asked, at);
    lb_route hop = {.via = to};
    for (size_t i = 0; i < table.count; i++)
        hop = table.routes[i].to == to ? table.routes[i] : hop;
    for (size_t i = 0; i < table.transit_count; i++)
        if (table.transit[i].from == asked->from && table.transit[i].to == to)
            hop = table.transit[i];
    lb_routes_clear(&table);
    return hop;
}

static json_t *packet_links(const lb_topology *topology, uint32_t from, uint32_t to)
{
    lb_packet_route route = lb_topology_route(topology, from, to);
    json_t *names = json_array();
    for (size_t i = 0; i < route.count; i++)
        json_array_append_new(names,
                              json_string(topology->links[route.directed_links[i] / 2].name));
    return names;
}

static const char *optical_link_name(const lb_topology *topology, uint32_t host, uint32_t address)
{
    uint32_t port = 0;
    while (lb_topology_optical_link(topology, host, port)->lower.address != address)
        port++;
    return lb_topology_optical_link(topology, host, port)->name;
}

/* The links of a hop over circuits that end at switches, or NULL. Leaves send any hop that way. */
static json_t *switched_links(const query *asked, uint32_t at, lb_route hop)
{
    const lb_switching *switching = lb_forwarding_switching(asked->forwarding);
    return switching && (hop.remote || lb_attachment_of(asked->topology)->at_leaves)
               ? lb_explain_switched_links(
                     switching, (lb_host_pair){asked->job.hosts[at], asked->job.hosts[hop.via]})
               : NULL;
}

static json_t *hop_links(const query *asked, uint32_t at, lb_route hop)
{
    uint32_t from = asked->job.hosts[at];
    uint32_t to = asked->job.hosts[hop.via];
    json_t *switched = switched_links(asked, at, hop);
    if (switched)
        return switched;
    if (!hop.remote)
        return packet_links(asked->topology, from, to);
    return json_pack("[ss]", optical_link_name(asked->topology, from, hop.local),
                     optical_link_name(asked->topology, to, hop.remote));
}

/* Takes over the hops. Replies are small, so they take no relay. */
static json_t *path_of(query *asked, json_t *hops, double share)
{
    lb_route back =
        asked->replies_take_circuits ? hop_at(asked, asked->to, asked->from) : (lb_route){0};
    if (!lb_route_is_direct(&back))
        back = (lb_route){.via = asked->from};
    return json_pack("{sf so so}", "share", share, "hops", hops, "reply_links",
                     hop_links(asked, asked->to, back));
}

/* Without a tree: a hop to each host along the shortest path. The first one also gives `cause`,
 * which may be NULL, and is taken over. */
static void add_graph_hops(json_t *hops, const lb_topology *topology, uint32_t at, uint32_t to,
                           json_t *cause)
{
    lb_packet_route route = lb_topology_route(topology, at, to);
    size_t first = json_array_size(hops);
    json_t *links = json_array(); /* since the last host */
    char *reason = lb_strdup("");
    for (size_t i = 0; i < route.count; i++) {
        json_array_append_new(links,
                              json_string(topology->links[route.directed_links[i] / 2].name));
        uint32_t node = lb_directed_link_source(topology, route.directed_links[i] ^ 1)->node;
        const char *name = topology->nodes[node].name;
        bool is_host = node < topology->host_count;
        if (is_host)
            json_array_append_new(
                hops, json_pack("{ss ss ss so so}", "from", topology->nodes[at].name, "to", name,
                                "network", *reason ? "switches" : "direct", "reason",
                                json_sprintf("link %zu of %zu on a shortest path%s", i + 1,
                                             route.count, reason),
                                "links", links));
        links = is_host ? json_array() : links;
        char *longer = is_host ? lb_strdup("")
                               : lb_format("%s, %s%s", reason, *reason ? "" : "through ", name);
        free(reason);
        reason = longer;
        at = is_host ? node : at;
    }
    free(reason);
    json_decref(links);
    json_t *hop = json_array_get(hops, first);
    if (cause && hop)
        json_object_set_new(hop, "reason",
                            json_sprintf("%s; %s",
                                         json_string_value(json_object_get(hop, "reason")),
                                         json_string_value(cause)));
    json_decref(cause);
}

static void add_hop(json_t *hops, const query *asked, uint32_t at, lb_route hop)
{
    const lb_topology *topology = asked->topology;
    bool has_circuits = topology->optical.node != LB_NO_NODE;
    bool stays_on_leaf = leaf_of(asked, at) == leaf_of(asked, hop.via);
    json_t *switched = switched_links(asked, at, hop);
    bool takes_circuit = hop.remote || switched;
    json_decref(switched);
    if (topology->is_tree || takes_circuit || (stays_on_leaf && has_circuits))
        json_array_append_new(hops, json_pack("{ss ss ss so so}", "from", name_of(asked, at), "to",
                                              name_of(asked, hop.via), "network",
                                              takes_circuit   ? "circuit"
                                              : stays_on_leaf ? "leaf"
                                                              : "uplink",
                                              "reason", why(asked, at, hop), "links",
                                              hop_links(asked, at, hop)));
    else
        add_graph_hops(hops, topology, asked->job.hosts[at], asked->job.hosts[hop.via],
                       has_circuits || asked->has_user_route ? why(asked, at, hop) : NULL);
}

static json_t *path_json(query *asked, lb_route hop, double share)
{
    json_t *hops = json_array();
    for (uint32_t at = asked->from; at != asked->to;
         at = hop.via, hop = hop_at(asked, at, asked->to))
        add_hop(hops, asked, at, hop);
    return path_of(asked, hops, share);
}

/* The hops from one host to another of its ring, or NULL if it is in no such ring. */
static json_t *ring_hops(const query *asked, const char *reason)
{
    const lb_node *nodes = asked->topology->nodes;
    uint32_t from = asked->job.hosts[asked->from];
    json_t *hops = json_array();
    for (uint32_t at = from, next = 0; at != asked->job.hosts[asked->to]; at = next) {
        next = lb_rings_successor(asked->rings, at);
        if (next == LB_NO_NODE || next == from) {
            json_decref(hops);
            return NULL;
        }
        json_array_append_new(
            hops, json_pack("{ss ss ss so s[ss]}", "from", nodes[at].name, "to", nodes[next].name,
                            "network", "ring", "reason",
                            json_sprintf("wavelength %u; %s", lb_rings_wavelength(asked->rings, at),
                                         at == from ? reason : "the board passes it on"),
                            "links", lb_topology_awg_link(asked->topology, at)->name,
                            lb_topology_awg_link(asked->topology, next)->name));
    }
    return hops;
}

/* As the transport chooses, for a message that no route takes. */
static json_t *ring_or_tree(query *asked)
{
    const lb_topology *topology = asked->topology;
    json_t *tree = path_json(asked, (lb_route){.via = asked->to}, 1);
    if (topology->awg.node == LB_NO_NODE || asked->from == asked->to)
        return tree;
    lb_tree_cost cost =
        lb_topology_tree_cost(topology, asked->job.hosts[asked->from], asked->job.hosts[asked->to]);
    lb_awg_choice times =
        lb_awg_compare(&topology->awg.model, topology->host_count, &cost, asked->size);
    char *comparison =
        lb_format("the ring takes about %.0f us, and the tree %.0f us",
                  (double)times.ring / LB_MICROSECOND, (double)times.tree / LB_MICROSECOND);
    json_t *hops = ring_hops(asked, comparison);
    json_t *first = json_array_get(json_object_get(tree, "hops"), 0);
    json_object_set_new(first, "reason",
                        json_sprintf("%s; %s", json_string_value(json_object_get(first, "reason")),
                                     hops ? comparison : "they are not in one ring"));
    if (hops && times.ring < times.tree)
        json_object_update_new(tree, json_pack("{sO s[]}", "hops", hops, "reply_links"));
    json_decref(hops);
    free(comparison);
    return tree;
}

static json_t *paths_json(query *asked)
{
    json_t *paths = json_array();
    lb_route_table table = table_at(asked, asked->from);
    bool is_large = asked->size >= table.threshold;
    bool is_split = is_large && table.own;
    asked->replies_take_circuits = table.direct_threshold == 0;
    const lb_route *first = is_split ? table.own : table.routes;
    size_t count = asked->size < table.direct_threshold ? 0
                   : is_split                           ? table.own_count
                                                        : table.count;
    for (size_t i = 0; i < count; i++)
        if (first[i].to == asked->to && (is_large || lb_route_is_direct(&first[i])))
            json_array_append_new(
                paths,
                path_json(asked, first[i], is_split ? (double)first[i].parts / LB_ROUTE_PARTS : 1));
    if (json_array_size(paths) == 0)
        json_array_append_new(paths, ring_or_tree(asked));
    lb_routes_clear(&table);
    return paths;
}

json_t *lb_explain(lb_forwarding *forwarding, const lb_live_planning *replanner,
                   const lb_rings *rings, lb_host_pair hosts, uint64_t size)
{
    const lb_topology *topology = replanner->circuits->topology;
    const lb_live_job *job = replanner->jobs;
    while (job && !(job->has[hosts.a] && job->has[hosts.b]))
        job = job->next;
    query asked = {forwarding,
                   replanner,
                   rings,
                   topology,
                   .job.hosts = lb_calloc(topology->host_count, sizeof(uint32_t)),
                   .size = size};
    bool *has = lb_calloc(topology->host_count, sizeof *has);
    for (uint32_t host = 0; host < topology->host_count; host++) {
        asked.from = host == hosts.a ? asked.job.ranks : asked.from;
        asked.to = host == hosts.b ? asked.job.ranks : asked.to;
        has[host] = !job || job->has[host];
        if (has[host])
            asked.job.hosts[asked.job.ranks++] = host;
    }
    asked.has_path = lb_forwarding_has_path(forwarding, has, hosts.a, hosts.b);
    lb_route_table table = table_at(&asked, asked.from);
    asked.has_user_route =
        size >= table.threshold && lb_forwarding_has_user_route(forwarding, has, hosts);
    lb_routes_clear(&table);
    json_t *answer = json_pack("{ss ss sI ss so}", "from", topology->nodes[hosts.a].name, "to",
                               topology->nodes[hosts.b].name, "size", (json_int_t)size, "plan",
                               lb_method_name(replanner->method), "ways", paths_json(&asked));
    free(has);
    free(asked.job.hosts);
    return answer;
}
