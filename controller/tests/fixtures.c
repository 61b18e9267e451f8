#include "controller/tests/fixtures.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/memory.h"

/* Places in a flow change. */
enum {
    TABLE = 24,
    COMMAND = 25,
    TIMEOUTS = 26,
    PRIORITY = 30,
    MATCH = 48,
    GROUP_ID_END = 7, /* in the body of a group's change */
};

lb_topology *topology_of(const char *format, ...)
{
    char text[2048] = "name: test\n";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + strlen(text), sizeof text - strlen(text), format, arguments);
    va_end(arguments);
    lb_error error;
    lb_topology *topology = lb_topology_parse("test.yaml", text, strlen(text), &error);
    if (!topology)
        fail_msg("%s", error.text);
    return topology;
}

static void add_number(struct evbuffer *to, size_t width, uint64_t value)
{
    while (width-- > 0)
        evbuffer_add(to, &(uint8_t){width < 8 ? (uint8_t)(value >> (8 * width)) : 0}, 1);
}

void add_hex(struct evbuffer *to, const char *hex)
{
    for (; *(hex += strspn(hex, " ")); hex += 2)
        add_number(to, 1, strtoul((char[]){hex[0], hex[1], 0}, NULL, 16));
}

lb_bytes bytes_in(struct evbuffer *buffer)
{
    return (lb_bytes){evbuffer_pullup(buffer, -1), evbuffer_get_length(buffer)};
}

void expect_hex(struct evbuffer *buffer, const char *hex)
{
    struct evbuffer *expected = evbuffer_new();
    add_hex(expected, hex);
    lb_bytes found = bytes_in(buffer);
    assert_int_equal(found.size, evbuffer_get_length(expected));
    assert_memory_equal(found.data, bytes_in(expected).data, found.size);
    evbuffer_drain(buffer, found.size);
    evbuffer_free(expected);
}

static void send_body(struct evbuffer *output, lb_of_type type, uint32_t xid, struct evbuffer *body)
{
    lb_of_put(output, type, xid, bytes_in(body));
    evbuffer_drain(body, evbuffer_get_length(body));
}

static void add_flow_entry(struct evbuffer *body, const struct fake_flow *flow)
{
    add_number(body, 2, flow->size);
    add_number(body, 1, flow->bytes[TABLE]);
    add_number(body, 9, 0);
    evbuffer_add(body, &flow->bytes[PRIORITY], 2);
    evbuffer_add(body, &flow->bytes[TIMEOUTS], 4);
    add_number(body, 30, 0);
    evbuffer_add(body, &flow->bytes[MATCH], flow->size - MATCH);
}

static void add_port_state(struct evbuffer *body, uint32_t port, bool down)
{
    add_number(body, 4, port);
    add_number(body, 32, 0);
    add_number(body, 4, down);
    add_number(body, 24, 0);
}

static void send_statistics(const fake_switch *self, const lb_of_message *request,
                            struct evbuffer *output, struct evbuffer *body)
{
    uint8_t subject = request->body.data[1];
    size_t count = subject == LB_OF_FLOW_STATS           ? self->count
                   : subject == LB_OF_GROUP_DESCRIPTIONS ? LB_COUNT(self->groups)
                                                         : self->ports;
    for (size_t i = 0; i <= count; i++) {
        add_number(body, 2, subject);
        add_number(body, 2, i < count);
        add_number(body, 4, 0);
        if (i < count && subject == LB_OF_FLOW_STATS)
            add_flow_entry(body, &self->flows[i]);
        else if (i < count && subject == LB_OF_GROUP_DESCRIPTIONS)
            evbuffer_add(body, self->groups[i].bytes, self->groups[i].size);
        else if (i < count)
            add_port_state(body, (uint32_t)i + 1, self->failed_port == i + 1);
        send_body(output, LB_OF_MULTIPART_REPLY, request->xid, body);
    }
}

static bool same_place(const uint8_t *a, const uint8_t *b)
{
    return a[TABLE] == b[TABLE] && memcmp(a + PRIORITY, b + PRIORITY, 2) == 0 &&
           memcmp(a + MATCH, b + MATCH, a[MATCH + 3]) == 0;
}

static void change_flow(fake_switch *self, lb_bytes message)
{
    for (size_t i = self->count; i-- > 0;)
        if (same_place(message.data, self->flows[i].bytes))
            self->flows[i] = self->flows[--self->count];
    if (message.data[COMMAND] != 0) {
        self->deletes++;
        return;
    }
    self->adds++;
    self->flows[self->count].size = message.size;
    memcpy(self->flows[self->count++].bytes, message.data, message.size);
}

/* A description is a change with its size in place of the command, whose high byte adds. */
static void change_group(fake_switch *self, lb_bytes body)
{
    struct fake_group *group = &self->groups[body.data[GROUP_ID_END]];
    self->group_changes++;
    group->size = body.data[0] ? body.size : 0;
    memcpy(group->bytes, body.data, body.size);
    memcpy(group->bytes, (uint8_t[]){(uint8_t)(body.size >> 8), (uint8_t)body.size}, 2);
}

static void answer(fake_switch *self, lb_bytes bytes, struct evbuffer *output)
{
    lb_of_message message;
    assert_true(lb_of_decode(bytes, &message));
    struct evbuffer *body = evbuffer_new();
    if (message.type == LB_OF_HELLO) {
        send_body(output, LB_OF_HELLO, 0, body);
    } else if (message.type == LB_OF_FEATURES_REQUEST) {
        add_number(body, 8, self->datapath_id);
        add_number(body, 16, 0);
        send_body(output, LB_OF_FEATURES_REPLY, message.xid, body);
    } else if (message.type == LB_OF_MULTIPART_REQUEST) {
        send_statistics(self, &message, output, body);
    } else if (message.type == LB_OF_BARRIER_REQUEST) {
        send_body(output, LB_OF_BARRIER_REPLY, message.xid, body);
    } else if (message.type == LB_OF_FLOW_MOD && self->refuses_flows) {
        add_hex(body, "0005 0001"); /* the table is full */
        send_body(output, LB_OF_ERROR, message.xid, body);
    } else if (message.type == LB_OF_FLOW_MOD) {
        change_flow(self, bytes);
    } else if (message.type == LB_OF_GROUP_MOD) {
        change_group(self, message.body);
    }
    evbuffer_free(body);
}

void fake_switch_serve(fake_switch *self, struct evbuffer *input, struct evbuffer *output)
{
    for (lb_bytes rest; (rest = bytes_in(input)).size >= LB_OF_HEADER_SIZE &&
                        rest.size >= lb_of_size(rest.data);) {
        rest.size = lb_of_size(rest.data);
        answer(self, rest, output);
        evbuffer_drain(input, rest.size);
    }
}
