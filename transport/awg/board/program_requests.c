#include "transport/awg/board/program_requests.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/descriptors.h"
#include "common/log.h"
#include "common/memory.h"
#include "transport/awg/board/backlog.h"

#define REQUESTS_PER_ROUND 16
/* No requests are read while so many bytes beyond the model's queue are unconfirmed. Each program
 * keeps within the model's queue by itself, so only many together can reach this. */
#define MAX_BACKLOG (64 * 1024 * 1024)

static const char *const request_names[] = {[LB_BOARD_WRITE] = "write",
                                            [LB_BOARD_CATCH_UP] = "catch-up",
                                            [LB_BOARD_FLUSH] = "flush",
                                            [LB_BOARD_CLAIM] = "claim",
                                            [LB_BOARD_RELEASE] = "release"};

typedef struct {
    int requests, events;
    lb_board_watch *readable, *writable; /* of those two */
    uint32_t number, region_port;
    uint64_t epoch;
    size_t unconfirmed;
    lb_time confirmed_at;
    lb_board_request_kind awaits; /* the request to reply to; LB_BOARD_WRITE for none */
    lb_backlog backlog;
    bool overrun;
} port;

struct lb_ports {
    lb_ports_setup setup;
    lb_ring *ring;
    lb_ring_view view;
    lb_time now;
    port *all;
    size_t count;
    uint32_t last_number;
    lb_backlog unclaimed; /* signals to regions that nobody here has open */
    struct {
        lb_board_request head;
        uint8_t bytes[LB_BOARD_MAX_BYTES];
    } request;
};

static bool is_lost(const lb_ports *ports, const port *one)
{
    uint32_t host = ports->setup.hello.host;
    return !(ports->view.present >> host & 1) || ports->view.lost_at[host] > one->epoch;
}

static port *find(lb_ports *ports, uint32_t number)
{
    for (port *one = ports->all; one < ports->all + ports->count; one++)
        if (one->number == number)
            return one;
    return NULL;
}

static void reply(port *to, lb_board_reply message)
{
    to->awaits = LB_BOARD_WRITE;
    send(to->requests, &message, sizeof message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void post(port *to, const lb_board_event *event)
{
    to->overrun |= !lb_backlog_add(&to->backlog, event);
    lb_backlog_send(&to->backlog, to->events);
}

static void on_signal(void *context, const lb_awg_signal *signal, lb_time when)
{
    lb_ports *ports = context;
    lb_board_event event = {.is_signal = true, .at = when, .signal = *signal};
    bool delivered = false;
    for (port *one = ports->all; one < ports->all + ports->count; one++) {
        if ((one->number == signal->port || one->region_port == signal->port) &&
            !is_lost(ports, one)) {
            post(one, &event);
            delivered = true;
        }
    }
    if (!delivered && signal->port & LB_REGION_PORT && !lb_backlog_add(&ports->unclaimed, &event))
        lb_log("a signal is dropped: %d wait for regions that nobody has open", LB_MAX_EVENTS);
}

static void on_granted(void *context, const lb_cell *cell, const lb_grant *grant)
{
    lb_ports *ports = context;
    lb_claim claim;
    memcpy(&claim, cell->payload, sizeof claim);
    bool named = claim.name[0] && grant->region.size;
    uint32_t region_port = LB_REGION_PORT | grant->region.offset;
    if (named && cell->type == LB_CELL_RELEASE)
        lb_backlog_move(&ports->unclaimed, region_port, NULL);
    port *requester = cell->origin == ports->setup.hello.host ? find(ports, cell->address) : NULL;
    if (!requester || requester->awaits < LB_BOARD_CLAIM)
        return;
    reply(requester, (lb_board_reply){.at = cell->due, .grant = *grant});
    if (named && cell->type == LB_CELL_CLAIM && (!claim.size || claim.size == grant->region.size)) {
        requester->region_port = region_port;
        lb_backlog_move(&ports->unclaimed, region_port, &requester->backlog);
        lb_backlog_send(&requester->backlog, requester->events);
    }
}

static void answer_flush(port *requester)
{
    if (requester->awaits == LB_BOARD_FLUSH && requester->unconfirmed == 0)
        reply(requester, (lb_board_reply){.at = requester->confirmed_at});
}

static void on_confirmed(void *context, uint32_t number, lb_time when)
{
    lb_ports *ports = context;
    port *one = find(ports, number);
    if (!one)
        return;
    one->unconfirmed--;
    one->confirmed_at = when;
    answer_flush(one);
}

static void on_changed(void *context, const lb_ring_view *view)
{
    lb_ports *ports = context;
    uint32_t own = ports->setup.hello.host;
    if (view->lost_at[own] != ports->view.lost_at[own])
        lb_backlog_clear(&ports->unclaimed);
    ports->view = *view;
    for (size_t host = 0; host < LB_AWG_MAX_HOSTS; host++)
        ports->setup.page->lost_at[host] = view->lost_at[host];
    ports->setup.page->present = view->present;
    for (port *one = ports->all; one < ports->all + ports->count; one++) {
        if (one->awaits != LB_BOARD_WRITE && is_lost(ports, one))
            reply(one, (lb_board_reply){.lost = true, .at = ports->now});
        post(one, &(lb_board_event){.at = ports->now});
    }
}

lb_ports *lb_ports_new(const lb_ports_setup *setup)
{
    lb_ports *ports = lb_calloc(1, sizeof *ports);
    ports->setup = *setup;
    return ports;
}

lb_ring_io lb_ports_io(lb_ports *ports)
{
    return (lb_ring_io){ports, NULL, on_signal, on_granted, on_confirmed, on_changed};
}

void lb_ports_attach(lb_ports *ports, lb_ring *ring)
{
    ports->ring = ring;
}

void lb_ports_set_time(lb_ports *ports, lb_time now)
{
    ports->now = now;
}

static bool send_hello(const lb_ports *ports, const port *fresh, int events)
{
    lb_board_hello hello = ports->setup.hello;
    hello.port = fresh->number;
    hello.epoch = fresh->epoch;
    const int fds[LB_BOARD_DESCRIPTORS] = {ports->setup.memory_fd, ports->setup.page_fd, events};
    return lb_packet_send(fresh->requests, &hello, sizeof hello, fds, LB_COUNT(fds));
}

void lb_ports_add(lb_ports *ports, int fd)
{
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
    ports->last_number = ports->last_number % (LB_REGION_PORT - 1) + 1;
    port fresh = {.requests = fd,
                  .events = ends[0],
                  .number = ports->last_number,
                  .epoch = ports->view.settled};
    if (ends[1] >= 0 && send_hello(ports, &fresh, ends[1])) {
        lb_info("a program opens port %u", fresh.number);
        fresh.readable = lb_board_watch_new(ports->setup.round, fresh.requests, EV_READ);
        fresh.writable = lb_board_watch_new(ports->setup.round, fresh.events, EV_WRITE);
        ports->all = lb_grown(ports->all, ports->count, sizeof fresh);
        ports->all[ports->count++] = fresh;
    } else {
        close(fresh.requests);
        close(ends[0]);
    }
    close(ends[1]);
}

static void submit_write(lb_ports *ports, port *from, size_t size)
{
    const lb_board_request *request = &ports->request.head;
    from->unconfirmed += lb_ring_submit_write(
        ports->ring,
        &(lb_ring_write){from->number, request->at, request->offset, ports->request.bytes, size,
                         request->signals ? &request->signal : NULL});
}

static bool is_valid(const lb_ports *ports, size_t size)
{
    const lb_board_request *request = &ports->request.head;
    return request->kind <= LB_BOARD_RELEASE && request->at > 0 && request->at < LB_NEVER / 8 &&
           request->offset + size <= ports->setup.hello.model.memory &&
           request->signal.host < ports->setup.hello.hosts;
}

static void run_request(lb_ports *ports, port *from, size_t size)
{
    const lb_board_request *request = &ports->request.head;
    lb_debug("port %u requests a %s", from->number, request_names[request->kind]);
    from->awaits = request->kind;
    if (is_lost(ports, from) && request->kind != LB_BOARD_WRITE)
        reply(from, (lb_board_reply){.lost = true, .at = ports->now});
    else if (request->kind == LB_BOARD_CATCH_UP)
        reply(from, (lb_board_reply){.at = ports->now});
    else if (request->kind == LB_BOARD_FLUSH)
        answer_flush(from);
    else if (request->kind != LB_BOARD_WRITE)
        from->unconfirmed += lb_ring_submit_claim(
            ports->ring, request->kind == LB_BOARD_CLAIM ? LB_CELL_CLAIM : LB_CELL_RELEASE,
            from->number, &request->claim, request->at);
    else if (!is_lost(ports, from))
        submit_write(ports, from, size);
}

/* Returns whether the program is still there. */
static bool read_requests(lb_ports *ports, port *from)
{
    for (int i = 0; i < REQUESTS_PER_ROUND; i++) {
        ssize_t size = recv(from->requests, &ports->request, sizeof ports->request, 0);
        if (size < 0 && errno == EAGAIN)
            break;
        size -= (ssize_t)sizeof ports->request.head;
        if (size < 0 || !is_valid(ports, (size_t)size))
            return false;
        run_request(ports, from, (size_t)size);
    }
    return true;
}

static void remove_port(lb_ports *ports, port *gone)
{
    if (gone->overrun)
        lb_log("a program is cut off: %d signals wait for it", LB_MAX_EVENTS);
    lb_ring_submit_claim(ports->ring, LB_CELL_RELEASE, gone->number,
                         &(lb_claim){.offset = LB_ALL_REGIONS}, ports->now);
    lb_info("port %u closes", gone->number);
    lb_board_watch_free(gone->readable);
    lb_board_watch_free(gone->writable);
    close(gone->requests);
    close(gone->events);
    lb_backlog_clear(&gone->backlog);
    *gone = ports->all[--ports->count];
}

void lb_ports_update_watches(lb_ports *ports)
{
    bool has_room = lb_ring_backlog(ports->ring) < ports->setup.hello.model.queue + MAX_BACKLOG;
    for (const port *one = ports->all; one < ports->all + ports->count; one++) {
        lb_board_watch_enable(one->readable, has_room || is_lost(ports, one));
        lb_board_watch_enable(one->writable, lb_backlog_length(&one->backlog) > 0);
    }
}

/* It goes backwards, because removing a port moves the last one into its place. */
void lb_ports_serve(lb_ports *ports)
{
    for (size_t i = ports->count; i-- > 0;) {
        port *one = &ports->all[i];
        if (lb_board_watch_take(one->writable))
            lb_backlog_send(&one->backlog, one->events);
        if (one->overrun || (lb_board_watch_take(one->readable) && !read_requests(ports, one)))
            remove_port(ports, one);
    }
}

void lb_ports_describe(const lb_ports *ports, FILE *out)
{
    for (const port *one = ports->all; one < ports->all + ports->count; one++) {
        if (one->awaits != LB_BOARD_WRITE)
            fprintf(out, "port %u: waits for a %s; its cells not confirmed: %zu\n", one->number,
                    request_names[one->awaits], one->unconfirmed);
        if (lb_backlog_length(&one->backlog))
            fprintf(out, "port %u: its socket is full; events held for it: %zu\n", one->number,
                    lb_backlog_length(&one->backlog));
        if (is_lost(ports, one))
            fprintf(out, "port %u: is cut off, for this host has been out of its ring\n",
                    one->number);
    }
    if (lb_backlog_length(&ports->unclaimed))
        fprintf(out, "signals held for regions that nobody here has open: %zu\n",
                lb_backlog_length(&ports->unclaimed));
}

uint64_t lb_ports_settled(const lb_ports *ports)
{
    return ports->view.settled;
}
