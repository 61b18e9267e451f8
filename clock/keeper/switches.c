#include "clock/keeper/switches.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "clock/keeper/flow_cache.h"
#include "common/descriptors.h"
#include "common/log.h"
#include "common/memory.h"

#define ANSWER_TIMEOUT (10 * LB_SECOND) /* real */
#define FIRST_XID 1                     /* What the switch says unasked has 0. */

typedef struct {
    int tap;
    uint32_t directed_link; /* that leaves from it */
} port;

typedef struct {
    lb_watch connection;
    lb_watch outputs; /* an epoll set of the ports' TAPs, tagged with their numbers */
    lb_switches *all;
    const char *name;
    port *ports; /* by number */
    uint32_t port_count;
    struct evbuffer *input, *output, *flows, *groups;
    uint32_t awaited; /* the barrier that has yet to be answered, or 0 */
    uint32_t last_xid;
    bool is_stale; /* The table has changed since it was read. */
    lb_flow_cache cache;
} openflow_switch;

struct lb_switches {
    lb_keeper *keeper;
    lb_links *links;
    const char *folder;
    bool caches;
    uint64_t questions;
    openflow_switch by_node[];
};

static void forget_answers(openflow_switch *one)
{
    lb_flow_cache_clear(&one->cache);
    one->is_stale = true;
}

static void disconnect(openflow_switch *one)
{
    lb_close(&one->connection.fd);
    evbuffer_drain(one->input, SIZE_MAX);
    evbuffer_drain(one->output, SIZE_MAX);
    one->awaited = 0;
    forget_answers(one);
}

static void take_message(openflow_switch *one, const lb_of_message *message)
{
    if (message->type == LB_OF_BARRIER_REPLY && message->xid == one->awaited)
        one->awaited = 0;
    else if (message->type == LB_OF_ECHO_REQUEST)
        lb_of_put(one->output, LB_OF_ECHO_REPLY, message->xid, message->body);
    else if (message->type == LB_OF_MULTIPART_REPLY && message->subject == LB_OF_FLOW_STATS)
        evbuffer_add(one->flows, message->body.data, message->body.size);
    else if (message->type == LB_OF_MULTIPART_REPLY && message->subject == LB_OF_GROUP_DESCRIPTIONS)
        evbuffer_add(one->groups, message->body.data, message->body.size);
    else if (message->type == LB_OF_ERROR)
        lb_log("switch %s refused a request: %s", one->name, lb_of_error_name(message->error_type));
    else if (message->type != LB_OF_HELLO && message->xid < FIRST_XID)
        forget_answers(one); /* a flow, a group or a port has changed */
}

static void converse(lb_watch *connection)
{
    openflow_switch *one = LB_CONTAINER(connection, openflow_switch, connection);
    int got = 0;
    while (connection->fd >= 0 && (got = evbuffer_read(one->input, connection->fd, -1)) > 0)
        continue;
    bool ended = got == 0 || errno != EAGAIN;
    for (const uint8_t *header; (header = evbuffer_pullup(one->input, LB_OF_HEADER_SIZE));) {
        size_t size = lb_of_size(header);
        lb_bytes bytes = {evbuffer_pullup(one->input, (ssize_t)size), size};
        lb_of_message message;
        if (!bytes.data || (ended |= !lb_of_decode(bytes, &message)))
            break;
        take_message(one, &message);
        evbuffer_drain(one->input, size);
    }
    if (ended)
        disconnect(one);
    else if (evbuffer_get_length(one->output) > 0)
        evbuffer_write(one->output, connection->fd);
}

/* Sends what has been put, and waits until the switch has carried it out. */
static bool finish(openflow_switch *one)
{
    one->awaited = one->last_xid = one->last_xid % INT32_MAX + FIRST_XID;
    lb_of_put(one->output, LB_OF_BARRIER_REQUEST, one->awaited, (lb_bytes){0});
    evbuffer_write(one->output, one->connection.fd);
    lb_real_time deadline = lb_real_after(lb_real_now(), ANSWER_TIMEOUT);
    while (one->awaited && !lb_real_has_come(deadline, lb_real_now())) {
        poll(&(struct pollfd){one->connection.fd, POLLIN, 0}, 1, lb_real_poll_timeout(deadline));
        converse(&one->connection);
    }
    if (one->awaited)
        lb_log("switch %s does not answer; what it is asked about is dropped", one->name);
    return !one->awaited && one->connection.fd >= 0;
}

static bool connect_to(openflow_switch *one)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s.mgmt", one->all->folder, one->name);
    one->connection.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connect(one->connection.fd, (struct sockaddr *)&address, sizeof address) < 0) {
        lb_close(&one->connection.fd);
        return false;
    }
    lb_keeper_watch(one->all->keeper, &one->connection, EPOLLIN);
    lb_of_put_hello(one->output, FIRST_XID);
    lb_of_put_subscription(one->output, FIRST_XID);
    return true;
}

static lb_bytes contents_of(struct evbuffer *buffer)
{
    return (lb_bytes){evbuffer_pullup(buffer, -1), evbuffer_get_length(buffer)};
}

/* A change during the reading leaves the cache stale, and the table is read again next time. */
static bool prepare(openflow_switch *one)
{
    if (one->awaited || (one->connection.fd < 0 && !connect_to(one)))
        return false;
    if (!one->is_stale || !one->all->caches)
        return true;
    one->is_stale = false;
    evbuffer_drain(one->flows, SIZE_MAX);
    lb_of_put_stats_request(one->output, FIRST_XID, LB_OF_FLOW_STATS);
    evbuffer_drain(one->groups, SIZE_MAX);
    lb_of_put_stats_request(one->output, FIRST_XID, LB_OF_GROUP_DESCRIPTIONS);
    if (!finish(one))
        return false;
    if (!one->is_stale)
        lb_flow_cache_reset(&one->cache, contents_of(one->flows), contents_of(one->groups));
    return true;
}

/* The next frame that the switch has sent, from the lowest port that has one; or NULL. */
static lb_packet *next_output(openflow_switch *one, const port **from)
{
    struct epoll_event ready[64];
    int count = epoll_wait(one->outputs.fd, ready, LB_COUNT(ready), 0);
    uint32_t lowest = UINT32_MAX;
    for (int i = 0; i < count; i++)
        lowest = ready[i].data.u32 < lowest ? ready[i].data.u32 : lowest;
    if (count <= 0)
        return NULL;
    *from = &one->ports[lowest];
    return lb_tap_read((*from)->tap, &one->all->keeper->counters[(*from)->directed_link]);
}

/* Frames that answer no question of ours, such as those of someone else's packet-out. */
static void send_outputs(lb_watch *outputs)
{
    openflow_switch *one = LB_CONTAINER(outputs, openflow_switch, outputs);
    const port *from = NULL;
    for (lb_packet *frame; (frame = next_output(one, &from)); lb_packet_release(frame)) {
        lb_train *train = lb_links_begin(one->all->links, from->directed_link, frame,
                                         (lb_path_cost){0}, NULL, one->all->keeper->now);
        lb_train_send(train, 0, one->all->keeper->now);
        lb_train_end(train, one->all->keeper->now);
    }
}

static void route_as_answered(openflow_switch *one, lb_train *train, uint32_t in_port,
                              lb_packet *packet, const lb_packet *asked)
{
    uint32_t out_port = LB_DROPPED;
    unsigned copies = 0;
    bool unchanged = true;
    const port *from = NULL;
    for (lb_packet *frame; (frame = next_output(one, &from)); lb_packet_release(frame), copies++) {
        bool same = frame->size == asked->size && !memcmp(frame->bytes, asked->bytes, asked->size);
        lb_packet *onward = same ? lb_packet_retain(packet) : lb_packet_rewritten(packet, frame);
        if (onward)
            lb_links_route(one->all->links, train, from->directed_link, onward);
        else
            one->all->keeper->counters[from->directed_link].emulator_drops += packet->frames;
        lb_packet_release(onward);
        unchanged &= same;
        out_port = (uint32_t)(from - one->ports);
    }
    if (copies <= 1 && unchanged)
        lb_flow_cache_store(&one->cache, in_port, packet, out_port);
}

void lb_switches_route(lb_switches *switches, lb_train *train, uint32_t directed_link,
                       lb_packet *packet)
{
    const lb_link_end *end = lb_directed_link_source(switches->keeper->topology, directed_link ^ 1);
    openflow_switch *one = &switches->by_node[end->node];
    uint32_t out_port = LB_DROPPED;
    if (lb_flow_cache_find(&one->cache, end->port, packet, &out_port)) {
        if (out_port != LB_DROPPED)
            lb_links_route(switches->links, train, one->ports[out_port].directed_link, packet);
        return;
    }
    lb_packet *first = lb_packet_wire_frame(packet, 0);
    bool answered = prepare(one);
    if (answered) {
        switches->questions++;
        lb_of_put_packet_out(one->output, FIRST_XID, end->port,
                             (lb_bytes){first->bytes, first->size});
        answered = finish(one);
    }
    if (answered)
        route_as_answered(one, train, end->port, packet, first);
    else
        switches->keeper->counters[directed_link].drops += packet->frames;
    if (one->awaited)
        switches->keeper->counters[directed_link].emulator_drops += packet->frames;
    lb_packet_release(first);
}

/* The switch reads the kernel's notice in one pass of its loop, and acts on it in the next. */
void lb_switches_await_port_change(lb_switches *switches, uint32_t node)
{
    openflow_switch *one = &switches->by_node[node];
    for (int pass = 0; pass < 3 && prepare(one); pass++)
        finish(one);
    forget_answers(one);
}

uint64_t lb_switches_questions(const lb_switches *switches)
{
    return switches->questions;
}

void lb_switches_attach(lb_switches *switches, uint32_t directed_link, int tap)
{
    const lb_link_end *end = lb_directed_link_source(switches->keeper->topology, directed_link);
    openflow_switch *one = &switches->by_node[end->node];
    if (end->port >= one->port_count)
        one->ports = lb_realloc(one->ports, one->port_count = end->port + 1, sizeof *one->ports);
    one->ports[end->port] = (port){tap, directed_link};
    epoll_ctl(one->outputs.fd, EPOLL_CTL_ADD, tap,
              &(struct epoll_event){.events = EPOLLIN, .data.u32 = end->port});
}

lb_switches *lb_switches_new(lb_keeper *keeper, lb_links *links, const char *folder, bool caches)
{
    const lb_topology *topology = keeper->topology;
    lb_switches *all = lb_calloc(1, sizeof *all + topology->node_count * sizeof(openflow_switch));
    *all = (lb_switches){.keeper = keeper, .links = links, .folder = folder, .caches = caches};
    for (size_t node = topology->host_count; node < topology->node_count; node++) {
        openflow_switch *one = &all->by_node[node];
        *one = (openflow_switch){.connection = {-1, converse},
                                 .outputs = {epoll_create1(EPOLL_CLOEXEC), send_outputs},
                                 .all = all,
                                 .name = topology->nodes[node].name,
                                 .input = evbuffer_new(),
                                 .output = evbuffer_new(),
                                 .flows = evbuffer_new(),
                                 .groups = evbuffer_new(),
                                 .is_stale = true};
        lb_keeper_watch(keeper, &one->outputs, EPOLLIN);
    }
    return all;
}
