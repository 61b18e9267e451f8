/* The decoders of messages.h. They take any bytes, and never read past a message's end. */
#include <string.h>

#include "common/memory.h"
#include "controller/openflow/messages.h"
#include "controller/openflow/numbers.h"

enum {
    MULTIPART_MORE = 1,
    PORT_STATE_SIZE = 64,
    PORT_DOWN = 1, /* in its configuration, and in its state */
};

/* Reading past the end gives zeros and sets `overrun`, so that a decoder checks only once. */
typedef struct {
    lb_bytes rest;
    bool overrun;
} reader;

static lb_bytes take(reader *from, size_t size)
{
    if (size > from->rest.size) {
        from->overrun = true;
        from->rest.size = 0;
        return from->rest;
    }
    lb_bytes taken = {from->rest.data, size};
    from->rest = (lb_bytes){from->rest.data + size, from->rest.size - size};
    return taken;
}

static uint64_t number(reader *from, size_t width)
{
    lb_bytes bytes = take(from, width);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | bytes.data[i];
    return value;
}

/* The rest of a structure whose length, just read, counts `already` bytes that are behind us. */
static reader inside(reader *from, size_t length, size_t already)
{
    lb_bytes bytes = take(from, length < already ? SIZE_MAX : length - already);
    return (reader){bytes, from->overrun};
}

size_t lb_of_size(const uint8_t header[LB_OF_HEADER_SIZE])
{
    return (size_t)header[2] << 8 | header[3];
}

/* Without a bitmap of versions, both sides use the lower of the two that the headers name. */
static bool hello_offers_1_3(reader *from, uint8_t version)
{
    while (from->rest.size > 0) {
        uint64_t type = number(from, 2);
        size_t length = number(from, 2);
        reader element = inside(from, length, 4);
        if (type == OF_HELLO_VERSION_BITMAP)
            return number(&element, 4) >> LB_OF_VERSION & 1;
        take(from, lb_of_padding(length));
    }
    return version >= LB_OF_VERSION;
}

static void decode_body(reader *from, lb_of_message *message)
{
    switch (message->type) {
    case LB_OF_HELLO:
        message->offers_1_3 = hello_offers_1_3(from, message->version);
        break;
    case LB_OF_ERROR:
        message->error_type = (uint16_t)number(from, 2);
        message->error_code = (uint16_t)number(from, 2);
        break;
    case LB_OF_FEATURES_REPLY:
        message->datapath_id = number(from, 8);
        take(from, 16); /* buffers, tables, capabilities */
        break;
    case LB_OF_PORT_STATUS:
        take(from, 8); /* the reason */
        break;
    case LB_OF_MULTIPART_REPLY:
        message->subject = (uint16_t)number(from, 2);
        message->more = number(from, 2) & MULTIPART_MORE;
        take(from, 4);
        break;
    default:
        break;
    }
    message->body = from->rest;
}

bool lb_of_decode(lb_bytes bytes, lb_of_message *message)
{
    reader from = {.rest = bytes};
    *message = (lb_of_message){0};
    message->version = (uint8_t)number(&from, 1);
    message->type = (uint8_t)number(&from, 1);
    size_t size = number(&from, 2);
    message->xid = (uint32_t)number(&from, 4);
    decode_body(&from, message);
    return !from.overrun && size == bytes.size;
}

/* True if an lb_flow can express all of the fields. */
static bool decode_fields(reader *fields, lb_flow *flow)
{
    bool ordinary = true;
    uint64_t ethertype = 0;
    while (fields->rest.size > 0) {
        uint32_t header = (uint32_t)number(fields, 4);
        reader value = inside(fields, header & 0xff, 0);
        if (header == OXM_IN_PORT) {
            flow->in_port = (uint32_t)number(&value, 4);
            ordinary &= flow->in_port != 0;
        } else if (header == OXM_VLAN_VID) {
            flow->tag = (uint32_t)number(&value, 2) ^ OF_VLAN_PRESENT;
            ordinary &= flow->tag != 0 && flow->tag < OF_VLAN_PRESENT;
        } else if (header == OXM_ETH_TYPE) {
            ethertype = number(&value, 2);
            ordinary &= ethertype == OF_ETHERTYPE_IPV4;
        } else if (header == OXM_IP_PROTO) {
            flow->protocol = (uint32_t)number(&value, 1);
            ordinary &= flow->protocol != 0;
        } else if (header == OXM_IPV4_DST || header == OXM_IPV4_DST_MASKED) {
            flow->destination = (uint32_t)number(&value, 4);
            flow->mask = header == OXM_IPV4_DST ? UINT32_MAX : (uint32_t)number(&value, 4);
        } else {
            ordinary = false;
        }
    }
    return ordinary && (ethertype != 0) == (flow->mask != 0);
}

static bool decode_output(reader *from, lb_flow *flow)
{
    bool ordinary = number(from, 2) == OF_ACTION_OUTPUT;
    ordinary &= number(from, 2) == OF_OUTPUT_ACTION_SIZE;
    flow->output = (uint32_t)number(from, 4);
    return ordinary;
}

static bool decode_salted_group(reader *from, lb_flow *flow)
{
    bool ordinary = number(from, 2) == OF_ACTION_SET_FIELD;
    ordinary &= number(from, 2) == OF_SET_SOURCE_ACTION_SIZE;
    ordinary &= number(from, 4) == OXM_ETH_SRC;
    ordinary &= number(from, 2) == OF_SALT_PREFIX;
    flow->salt = (uint32_t)number(from, 4);
    take(from, 2);
    ordinary &= number(from, 2) == OF_ACTION_GROUP;
    ordinary &= number(from, 2) == OF_GROUP_ACTION_SIZE;
    flow->group = (uint32_t)number(from, 4);
    return ordinary && flow->group != 0;
}

/* True if the instructions are one output or one salted group, and nothing else. */
static bool decode_instructions(reader *from, lb_flow *flow)
{
    size_t size = from->rest.size;
    if (number(from, 2) != OF_INSTRUCTION_APPLY_ACTIONS || number(from, 2) != size)
        return false;
    take(from, 4);
    if (from->rest.size == OF_OUTPUT_ACTION_SIZE)
        return decode_output(from, flow);
    return from->rest.size == OF_SET_SOURCE_ACTION_SIZE + OF_GROUP_ACTION_SIZE &&
           decode_salted_group(from, flow);
}

static bool decode_match(reader *from, lb_of_flow_entry *entry)
{
    lb_bytes start = from->rest;
    uint64_t type = number(from, 2);
    size_t length = number(from, 2);
    reader fields = inside(from, length, 4);
    take(from, lb_of_padding(length));
    entry->match = (lb_bytes){start.data, start.size - from->rest.size};
    entry->ordinary &= decode_fields(&fields, &entry->flow);
    return type == OF_MATCH_OXM && !fields.overrun && !from->overrun;
}

bool lb_of_take_flow(lb_bytes *body, lb_of_flow_entry *entry)
{
    reader all = {.rest = *body};
    reader from = inside(&all, number(&all, 2), 2);
    *body = all.rest;
    *entry = (lb_of_flow_entry){.table = (uint8_t)number(&from, 1)};
    take(&from, 9); /* padding, age */
    entry->flow.priority = (uint32_t)number(&from, 2);
    uint64_t timeouts = number(&from, 4);
    take(&from, 30); /* flags, padding, cookie, counters */
    entry->ordinary = entry->table == 0 && timeouts == 0;
    if (!decode_match(&from, entry))
        return false;
    entry->ordinary &= decode_instructions(&from, &entry->flow);
    return true;
}

/* The places of the buckets that have a weight give the ports. The group is ordinary if those ports
 * encode as the same bytes. */
static bool decode_buckets(reader *from, lb_group *group)
{
    lb_bytes given = from->rest;
    for (uint32_t place = 0; from->rest.size > 0 && place < LB_GROUP_PORTS; place++) {
        reader bucket = inside(from, number(from, 2), 2);
        if (number(&bucket, 2) && place > 0)
            lb_group_add_port(group, place);
    }
    struct evbuffer *ours = evbuffer_new();
    lb_of_put_buckets(ours, group);
    bool same = evbuffer_get_length(ours) == given.size &&
                memcmp(evbuffer_pullup(ours, -1), given.data, given.size) == 0;
    evbuffer_free(ours);
    return same;
}

bool lb_of_take_group(lb_bytes *body, lb_of_group_entry *entry)
{
    reader all = {.rest = *body};
    reader from = inside(&all, number(&all, 2), 2);
    *body = all.rest;
    bool selects = number(&from, 1) == OF_GROUP_SELECT;
    take(&from, 1);
    *entry = (lb_of_group_entry){.group.id = (uint32_t)number(&from, 4)};
    entry->ordinary = selects && decode_buckets(&from, &entry->group);
    return !from.overrun;
}

bool lb_of_take_port_state(lb_bytes *body, uint32_t *port, bool *down)
{
    reader all = {.rest = *body};
    reader from = inside(&all, PORT_STATE_SIZE, 0);
    *body = all.rest;
    *port = (uint32_t)number(&from, 4);
    take(&from, 28); /* its address and name */
    uint64_t configuration = number(&from, 4);
    *down = (configuration | number(&from, 4)) & PORT_DOWN;
    return !from.overrun;
}

const char *lb_of_error_name(uint16_t type)
{
    static const char *const names[] = {"hello failed",       "bad request", "bad action",
                                        "bad instruction",    "bad match",   "flow change failed",
                                        "group change failed"};
    return type < LB_COUNT(names) ? names[type] : "other error";
}
