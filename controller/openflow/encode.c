/* The encoders of messages.h, which write OpenFlow 1.3 in network byte order. */
#include "controller/openflow/messages.h"
#include "controller/openflow/numbers.h"

#define ANY UINT32_MAX /* port, group or buffer */
#define PORT_TABLE 0xfffffff9U
#define PORT_ABSENT 0xfeff
#define HOSTS_MAC UINT64_C(0x020000000001) /* which all NICs share */

enum {
    ALL_TABLES = 0xff,
    COMMAND_ADD = 0,
    COMMAND_DELETE_STRICT = 4,
    EXPERIMENTER = 0xffff,
    /* The flow monitor of OpenFlow 1.4, as the ONF's extension to 1.3. */
    ONF = 0x4f4e4600,
    FLOW_MONITOR = 1870,
    MONITOR_CHANGES = 2 | 4 | 8, /* additions, deletions and modifications */
    GROUP_DELETE = 2,
    BUCKET_HEADER_SIZE = 16,
    /* Open vSwitch's extensions. */
    GROUP_ADD_OR_MODIFY = 0x8000,
    NICIRA = 0x2320,
    SET_ASYNC_CONFIG = 27,
    FORWARD_REQUESTS = 11,
    FORWARD_GROUP_CHANGES = 1,
};

/* Large enough for any part that we compose. */
typedef struct {
    uint8_t data[64];
    size_t size;
} draft;

static void put(draft *to, size_t width, uint64_t value)
{
    while (width-- > 0)
        to->data[to->size++] = (uint8_t)(value >> (8 * width));
}

static lb_bytes view(const draft *of)
{
    return (lb_bytes){of->data, of->size};
}

static void append(struct evbuffer *out, lb_bytes bytes)
{
    if (bytes.size > 0)
        evbuffer_add(out, bytes.data, bytes.size);
}

static void append_header(struct evbuffer *out, lb_of_type type, uint32_t xid, size_t body_size)
{
    draft header = {0};
    put(&header, 1, LB_OF_VERSION);
    put(&header, 1, type);
    put(&header, 2, LB_OF_HEADER_SIZE + body_size);
    put(&header, 4, xid);
    append(out, view(&header));
}

void lb_of_put(struct evbuffer *out, lb_of_type type, uint32_t xid, lb_bytes body)
{
    append_header(out, type, xid, body.size);
    append(out, body);
}

void lb_of_put_hello(struct evbuffer *out, uint32_t xid)
{
    draft body = {0};
    put(&body, 2, OF_HELLO_VERSION_BITMAP);
    put(&body, 2, 8);
    put(&body, 4, 1U << LB_OF_VERSION);
    lb_of_put(out, LB_OF_HELLO, xid, view(&body));
}

void lb_of_put_hello_failed(struct evbuffer *out, uint32_t xid)
{
    static const uint8_t body[] = "\0\0\0\0OpenFlow 1.3 only"; /* hello failed, incompatible */
    lb_of_put(out, LB_OF_ERROR, xid, (lb_bytes){body, sizeof body - 1});
}

static void put_match(draft *to, const lb_flow *flow)
{
    draft fields = {0};
    if (flow->in_port) {
        put(&fields, 4, OXM_IN_PORT);
        put(&fields, 4, flow->in_port);
    }
    if (flow->tag) {
        put(&fields, 4, OXM_VLAN_VID);
        put(&fields, 2, OF_VLAN_PRESENT | flow->tag);
    }
    if (flow->mask) {
        bool masked = flow->mask != UINT32_MAX;
        put(&fields, 4, OXM_ETH_TYPE);
        put(&fields, 2, OF_ETHERTYPE_IPV4);
        if (flow->protocol) {
            put(&fields, 4, OXM_IP_PROTO);
            put(&fields, 1, flow->protocol);
        }
        put(&fields, 4, masked ? OXM_IPV4_DST_MASKED : OXM_IPV4_DST);
        put(&fields, 4, flow->destination);
        put(&fields, masked ? 4 : 0, flow->mask);
    }
    put(to, 2, OF_MATCH_OXM);
    put(to, 2, 4 + fields.size);
    for (size_t i = 0; i < fields.size; i++)
        put(to, 1, fields.data[i]);
    put(to, lb_of_padding(4 + fields.size), 0);
}

void lb_of_put_stats_request(struct evbuffer *out, uint32_t xid, lb_of_subject subject)
{
    draft body = {0};
    put(&body, 2, subject);
    put(&body, 6, 0); /* flags, padding */
    if (subject == LB_OF_FLOW_STATS) {
        put(&body, 1, ALL_TABLES);
        put(&body, 3, 0);
        put(&body, 4, ANY); /* output port */
        put(&body, 4, ANY); /* output group */
        put(&body, 4, 0);
        put(&body, 8, 0); /* cookie */
        put(&body, 8, 0); /* cookie mask */
        put_match(&body, &(lb_flow){0});
    }
    lb_of_put(out, LB_OF_MULTIPART_REQUEST, xid, view(&body));
}

/* Open vSwitch tells a client nothing of ports until that has set a length for packet-ins. */
void lb_of_put_subscription(struct evbuffer *out, uint32_t xid)
{
    draft configuration = {0};
    put(&configuration, 2, 0); /* fragments as usual */
    put(&configuration, 2, 1);
    lb_of_put(out, LB_OF_SET_CONFIG, xid, view(&configuration));
    draft groups = {0};
    put(&groups, 4, NICIRA);
    put(&groups, 4, SET_ASYNC_CONFIG);
    put(&groups, 2, FORWARD_REQUESTS);
    put(&groups, 2, 8);
    put(&groups, 4, FORWARD_GROUP_CHANGES);
    lb_of_put(out, LB_OF_EXPERIMENTER, xid, view(&groups));
    draft body = {0};
    put(&body, 2, EXPERIMENTER);
    put(&body, 6, 0); /* flags, padding */
    put(&body, 4, ONF);
    put(&body, 4, FLOW_MONITOR);
    put(&body, 4, 0); /* the monitor's id */
    put(&body, 2, MONITOR_CHANGES);
    put(&body, 2, 4); /* the length of the match */
    put(&body, 4, ANY);
    put(&body, 1, ALL_TABLES);
    put(&body, 3, 0);
    put_match(&body, &(lb_flow){0});
    lb_of_put(out, LB_OF_MULTIPART_REQUEST, xid, view(&body));
}

static void put_output(draft *to, uint32_t port)
{
    put(to, 2, OF_ACTION_OUTPUT);
    put(to, 2, OF_OUTPUT_ACTION_SIZE);
    put(to, 4, port);
    put(to, 8, 0); /* bytes for a controller, padding */
}

static void put_set_source(draft *to, uint64_t mac)
{
    put(to, 2, OF_ACTION_SET_FIELD);
    put(to, 2, OF_SET_SOURCE_ACTION_SIZE);
    put(to, 4, OXM_ETH_SRC);
    put(to, 6, mac);
    put(to, 2, 0);
}

void lb_of_put_packet_out(struct evbuffer *out, uint32_t xid, uint32_t in_port, lb_bytes frame)
{
    draft fixed = {0};
    put(&fixed, 4, ANY); /* no buffered packet */
    put(&fixed, 4, in_port);
    put(&fixed, 2, OF_OUTPUT_ACTION_SIZE);
    put(&fixed, 6, 0);
    put_output(&fixed, PORT_TABLE);
    append_header(out, LB_OF_PACKET_OUT, xid, fixed.size + frame.size);
    append(out, view(&fixed));
    append(out, frame);
}

static void append_flow_mod(struct evbuffer *out, uint32_t xid, uint8_t command,
                            const lb_of_flow_entry *entry, lb_bytes instructions)
{
    draft fixed = {0};
    put(&fixed, 8, 0); /* cookie */
    put(&fixed, 8, 0); /* cookie mask */
    put(&fixed, 1, entry->table);
    put(&fixed, 1, command);
    put(&fixed, 4, 0); /* idle and hard timeouts */
    put(&fixed, 2, entry->flow.priority);
    put(&fixed, 4, ANY); /* no buffered packet */
    put(&fixed, 4, ANY); /* output port */
    put(&fixed, 4, ANY); /* output group */
    put(&fixed, 4, 0);   /* flags, padding */
    append_header(out, LB_OF_FLOW_MOD, xid, fixed.size + entry->match.size + instructions.size);
    append(out, view(&fixed));
    append(out, entry->match);
    append(out, instructions);
}

/* OpenFlow 1.3 cannot give a group's hash a basis. But the hash covers the Ethernet source, so a
 * flow puts its salt there, and the bucket puts the hosts' address back. */
static void put_actions(draft *to, const lb_flow *flow)
{
    if (!flow->group) {
        put_output(to, flow->output);
        return;
    }
    put_set_source(to, (uint64_t)OF_SALT_PREFIX << 32 | flow->salt);
    put(to, 2, OF_ACTION_GROUP);
    put(to, 2, OF_GROUP_ACTION_SIZE);
    put(to, 4, flow->group);
}

void lb_of_put_add(struct evbuffer *out, uint32_t xid, const lb_flow *flow)
{
    draft match = {0};
    put_match(&match, flow);
    draft actions = {0};
    put_actions(&actions, flow);
    draft instruction = {0};
    put(&instruction, 2, OF_INSTRUCTION_APPLY_ACTIONS);
    put(&instruction, 2, OF_INSTRUCTION_HEADER_SIZE + actions.size);
    put(&instruction, 4, 0);
    for (size_t i = 0; i < actions.size; i++)
        put(&instruction, 1, actions.data[i]);
    lb_of_flow_entry entry = {.match = view(&match), .flow = *flow};
    append_flow_mod(out, xid, COMMAND_ADD, &entry, view(&instruction));
}

void lb_of_put_delete(struct evbuffer *out, uint32_t xid, const lb_flow *flow)
{
    draft match = {0};
    put_match(&match, flow);
    lb_of_put_delete_entry(out, xid, &(lb_of_flow_entry){.match = view(&match), .flow = *flow});
}

void lb_of_put_delete_entry(struct evbuffer *out, uint32_t xid, const lb_of_flow_entry *entry)
{
    append_flow_mod(out, xid, COMMAND_DELETE_STRICT, entry, (lb_bytes){0});
}

static void append_bucket(struct evbuffer *out, uint16_t weight, uint32_t watched, lb_bytes actions)
{
    draft header = {0};
    put(&header, 2, BUCKET_HEADER_SIZE + actions.size);
    put(&header, 2, weight);
    put(&header, 4, watched);
    put(&header, 4, ANY); /* watched group */
    put(&header, 4, 0);
    append(out, view(&header));
    append(out, actions);
}

/* Open vSwitch leaves the choice to the datapath's own hash, which differs between datapaths and
 * which the kernel seeds at random, unless the weights are too unequal for that. So the first
 * bucket is very light, and never live. The switch then gives each bucket a score from the
 * connection's hash and the bucket's place, and takes the highest. Port n always has place n, so a
 * port that goes or comes moves only its own connections. */
void lb_of_put_buckets(struct evbuffer *out, const lb_group *group)
{
    append_bucket(out, 1, PORT_ABSENT, (lb_bytes){0});
    for (uint32_t port = 1, place = 1; port < LB_GROUP_PORTS; port++) {
        if (!lb_group_has_port(group, port))
            continue;
        while (place++ < port)
            append_bucket(out, 0, ANY, (lb_bytes){0});
        draft actions = {0};
        put_set_source(&actions, HOSTS_MAC);
        put_output(&actions, port);
        append_bucket(out, UINT16_MAX, ANY, view(&actions));
    }
}

static void append_group_mod(struct evbuffer *out, uint32_t xid, uint16_t command, uint32_t id,
                             size_t buckets_size)
{
    draft fixed = {0};
    put(&fixed, 2, command);
    put(&fixed, 1, OF_GROUP_SELECT);
    put(&fixed, 1, 0);
    put(&fixed, 4, id);
    append_header(out, LB_OF_GROUP_MOD, xid, fixed.size + buckets_size);
    append(out, view(&fixed));
}

void lb_of_put_group(struct evbuffer *out, uint32_t xid, const lb_group *group)
{
    struct evbuffer *buckets = evbuffer_new();
    lb_of_put_buckets(buckets, group);
    append_group_mod(out, xid, GROUP_ADD_OR_MODIFY, group->id, evbuffer_get_length(buckets));
    evbuffer_add_buffer(out, buckets);
    evbuffer_free(buckets);
}

void lb_of_put_delete_group(struct evbuffer *out, uint32_t xid, uint32_t id)
{
    append_group_mod(out, xid, GROUP_DELETE, id, 0);
}
