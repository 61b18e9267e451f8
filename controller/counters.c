#include "controller/counters.h"

#include "common/memory.h"

typedef struct {
    uint64_t asked, answered; /* rounds; they differ while a question is open */
    bool failed;
    lb_error error;
} switch_reading;

struct lb_counters {
    const lb_topology *topology;
    uint64_t round;
    switch_reading *switches; /* by node */
    lb_of_port_entry *links;
};

lb_counters *lb_counters_new(const lb_topology *topology)
{
    lb_counters *counters = lb_malloc(sizeof *counters);
    *counters = (lb_counters){.topology = topology,
                              .switches = lb_calloc(topology->node_count, sizeof(switch_reading)),
                              .links = lb_calloc(topology->link_count, sizeof(lb_of_port_entry))};
    return counters;
}

void lb_counters_free(lb_counters *counters)
{
    free(counters->switches);
    free(counters->links);
    free(counters);
}

uint64_t lb_counters_begin(lb_counters *counters)
{
    return ++counters->round;
}

void lb_counters_advance(lb_counters *counters, uint32_t node, lb_session *session)
{
    switch_reading *reading = &counters->switches[node];
    if (reading->asked == reading->answered && reading->asked < counters->round) {
        reading->asked = counters->round;
        lb_session_ask(session, LB_ASK_PORTS);
    }
}

void lb_counters_switch_gone(lb_counters *counters, uint32_t node)
{
    counters->switches[node].asked = counters->switches[node].answered;
}

static bool is_known(const lb_of_traffic *traffic)
{
    return traffic->bytes != LB_OF_UNKNOWN_COUNT && traffic->packets != LB_OF_UNKNOWN_COUNT &&
           traffic->drops != LB_OF_UNKNOWN_COUNT;
}

static bool find_port(lb_bytes answer, uint32_t port, lb_of_port_entry *entry)
{
    while (lb_of_take_port(&answer, entry))
        if (entry->port == port)
            return is_known(&entry->received) && is_known(&entry->sent);
    return false;
}

static bool read_ports(lb_counters *counters, uint32_t node, const lb_session_event *event,
                       lb_error *error)
{
    const lb_topology *topology = counters->topology;
    const char *name = topology->nodes[node].name;
    if (event->kind == LB_SESSION_REFUSAL)
        return lb_fail(error, "switch %s refused to give its counters: %s", name,
                       event->error.text);
    for (size_t i = 0; i < topology->link_count; i++) {
        const lb_link *link = &topology->links[i];
        if (link->upper.node == node &&
            !find_port(event->answer, link->upper.port, &counters->links[i]))
            return lb_fail(error,
                           "switch %s has no counters for link %s on its port %u; if that "
                           "interface was removed, start the cluster again",
                           name, link->name, link->upper.port);
    }
    return true;
}

void lb_counters_handle(lb_counters *counters, uint32_t node, const lb_session_event *event)
{
    switch_reading *reading = &counters->switches[node];
    reading->answered = reading->asked;
    reading->failed = !read_ports(counters, node, event, &reading->error);
}

uint32_t lb_counters_awaited(const lb_counters *counters, uint64_t round)
{
    const lb_topology *topology = counters->topology;
    for (uint32_t node = topology->host_count; node < topology->node_count; node++)
        if (counters->switches[node].answered < round)
            return node;
    return LB_NO_NODE;
}

static json_t *direction_json(const char *from, const char *to, const lb_of_traffic *traffic)
{
    return json_pack("{ss ss sI sI sI}", "from", from, "to", to, "bytes",
                     (json_int_t)traffic->bytes, "packets", (json_int_t)traffic->packets, "drops",
                     (json_int_t)traffic->drops);
}

static json_t *link_json(const lb_topology *topology, const lb_link *link,
                         const lb_of_port_entry *port)
{
    const char *lower = topology->nodes[link->lower.node].name;
    const char *upper = topology->nodes[link->upper.node].name;
    if (link->kind == LB_LINK_DIRECT) /* no switch sees it */
        return json_pack("{ss ss sn s[{ss ss} {ss ss}]}", "name", link->name, "kind",
                         lb_link_kind_name(link->kind), "bytes", "directions", "from", lower, "to",
                         upper, "from", upper, "to", lower);
    uint64_t bytes = port->received.bytes + port->sent.bytes;
    return json_pack("{ss ss sI s[oo]}", "name", link->name, "kind", lb_link_kind_name(link->kind),
                     "bytes", (json_int_t)bytes, "directions",
                     direction_json(lower, upper, &port->received),
                     direction_json(upper, lower, &port->sent));
}

json_t *lb_counters_links(const lb_counters *counters, lb_error *error)
{
    const lb_topology *topology = counters->topology;
    for (size_t node = topology->host_count; node < topology->node_count; node++) {
        if (counters->switches[node].failed) {
            *error = counters->switches[node].error;
            return NULL;
        }
    }
    json_t *links = json_array();
    for (size_t i = 0; i < topology->link_count; i++)
        json_array_append_new(links, link_json(topology, &topology->links[i], &counters->links[i]));
    return links;
}
