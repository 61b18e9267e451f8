#include "clock/keeper/hosts.h"

#include <errno.h>
#include <linux/if_tun.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clock/keeper/background.h"
#include "clock/keeper/held_sends.h"
#include "clock/keeper/parts.h"
#include "clock/keeper/tcp_header.h"
#include "common/descriptors.h"
#include "common/kernel_routes.h"
#include "common/memory.h"
#include "common/process.h"
#include "topologies/model/routing.h"

#define SOCKET_BUFFER 212992 /* Linux's default, in bytes */

typedef struct interface {
    lb_watch tap;
    lb_remote_delivery *deliver; /* in place of the TAP, or NULL */
    void *context;
    lb_hosts *hosts;
    lb_nic nic;
    uint32_t host;
    int index; /* the kernel's, if a change of route can move connections to or from it */
    struct interface *next; /* of the same host, in a circular list */
} interface;

struct lb_hosts {
    lb_keeper *keeper;
    lb_links *links;
    lb_tcp *tcp;
    lb_rotor *rotor;
    lb_held_sends *held;          /* by host */
    int *routes;                  /* by host: its kernel's, if it has a choice of them; or 0 */
    uint32_t streams;             /* of background traffic so far */
    interface **by_host;          /* any one of its interfaces */
    interface by_directed_link[]; /* that leaves from it */
};

/* Host n has the address n + 1 on every network. */
static bool is_own(uint32_t host, const lb_packet *packet, size_t field)
{
    return (lb_get32(packet->bytes + packet->ip + field) & UINT16_MAX) == host + 1;
}

/* Linux would have made the sender wait, long before so large a queue was full. */
static void send_datagram(interface *from, lb_packet *packet, lb_time now)
{
    lb_nic *nic = &from->nic;
    uint64_t drops = nic->counters->drops;
    lb_nic_send(nic, &nic->shared, packet, (lb_path_cost){0}, NULL, now);
    if (nic->shared.bytes > SOCKET_BUFFER)
        nic->counters->emulator_drops += nic->counters->drops - drops;
}

static void take(interface *from, lb_packet *packet, lb_time due, lb_path_cost so_far,
                 lb_delivery_tracker *onward)
{
    lb_hosts *hosts = from->hosts;
    lb_time now = hosts->keeper->now;
    lb_packet_take_stamp(packet);
    packet->cause = lb_recorder_latest(hosts->keeper->recorder, from->host);
    if (!packet->ip || !is_own(from->host, packet, LB_IP_SOURCE))
        lb_nic_send(&from->nic, &from->nic.shared, packet, so_far, onward, now);
    else if (packet->tcp)
        lb_held_sends_pass(&hosts->held[from->host], due, &from->nic, packet, now);
    else
        send_datagram(from, packet, now);
}

void lb_hosts_send(lb_hosts *hosts, uint32_t directed_link, lb_packet *packet, lb_time due)
{
    take(&hosts->by_directed_link[directed_link], packet, due, (lb_path_cost){0}, NULL);
}

/* By the notes of the connection's user. */
static lb_time held_until(const interface *from, lb_packet *packet)
{
    const lb_hosts *hosts = from->hosts;
    const lb_part *part = hosts->keeper->parts;
    if (part->next && packet->tcp)
        part = lb_part_of(hosts->keeper, lb_tcp_user(hosts->tcp, lb_tcp_ends_of(packet)));
    return lb_held_until(part->memory->early_sends[from->host], packet, hosts->keeper->now);
}

/* Returns whether there was any packet. */
static bool collect(interface *from, lb_path_cost so_far, lb_delivery_tracker *onward)
{
    bool found = false;
    for (lb_packet *packet;
         !from->deliver && (packet = lb_tap_read(from->tap.fd, from->nic.counters)); found = true) {
        take(from, packet, held_until(from, packet), so_far, onward);
        lb_packet_release(packet);
    }
    return found;
}

static void on_readable(lb_watch *tap)
{
    collect(LB_CONTAINER(tap, interface, tap), (lb_path_cost){0}, NULL);
}

static void write_to(void *context, uint32_t directed_link, lb_packet *packet)
{
    lb_hosts *hosts = context;
    const interface *to = &hosts->by_directed_link[directed_link];
    hosts->keeper->must_look = true;
    lb_packet_show_stamp(packet);
    if (to->deliver)
        to->deliver(to->context, directed_link, packet);
    else if (write(to->tap.fd, (char *)packet + offsetof(lb_packet, offload),
                   sizeof packet->offload + packet->size) < 0)
        lb_tap_count_refusal(packet, errno, &hosts->keeper->counters[directed_link ^ 1]);
    lb_packet_take_stamp(packet);
}

/* For packets that the timekeeper sends in a kernel's place. It asks that kernel for the route. */
static lb_nic *route(void *context, lb_nic *last, uint32_t address)
{
    const lb_hosts *hosts = context;
    interface *first = LB_CONTAINER(last, interface, nic);
    int index = first->index ? lb_kernel_routes_find(hosts->routes[first->host], address) : 0;
    for (interface *other = first->next; index && other != first; other = other->next)
        if (other->index == index)
            return &other->nic;
    return last;
}

static void send_background(void *context, uint32_t host, lb_packet *datagram, lb_time now)
{
    lb_hosts *hosts = context;
    lb_nic *nic =
        route(hosts, &hosts->by_directed_link[hosts->keeper->topology->host_links[host]].nic,
              lb_get32(datagram->bytes + datagram->ip + LB_IP_DESTINATION));
    lb_nic_send(nic, &nic->shared, datagram, (lb_path_cost){0}, NULL, now);
}

void lb_hosts_start_traffic(lb_hosts *hosts, lb_keeper_traffic traffic)
{
    lb_keeper *keeper = hosts->keeper;
    lb_background_start(&keeper->event_queue, traffic, keeper->topology->mtu, hosts->streams++,
                        send_background, hosts, keeper->now);
}

bool lb_hosts_is_in_transit(const lb_hosts *hosts, uint32_t directed_link, const lb_packet *packet)
{
    return packet->ip &&
           !is_own(hosts->by_directed_link[directed_link ^ 1].host, packet, LB_IP_DESTINATION);
}

void lb_hosts_deliver(lb_hosts *hosts, uint32_t directed_link, lb_packet *packet, lb_path_cost cost,
                      lb_delivery_tracker *onward)
{
    bool in_transit = lb_hosts_is_in_transit(hosts, directed_link, packet);
    if (!in_transit && lb_is_background(packet))
        return;
    if (packet->tcp && !in_transit)
        lb_tcp_deliver(hosts->tcp, packet, cost, hosts->keeper->now);
    write_to(hosts, directed_link ^ 1, packet);
    interface *entry = &hosts->by_directed_link[directed_link ^ 1];
    bool passed_on = false;
    for (interface *other = entry->next; in_transit && other != entry; other = other->next)
        passed_on |= collect(other, cost, onward);
    if (in_transit && !passed_on) /* The routes have changed, and it goes back. */
        collect(entry, cost, onward);
}

static void follow_routes(lb_hosts *hosts, interface *one)
{
    const lb_topology *topology = hosts->keeper->topology;
    if (!lb_routing_covers(topology, one->nic.directed_link / 2) ||
        !lb_routing_has_choice(topology, one->host))
        return;
    int *routes = &hosts->routes[one->host];
    if (!*routes) {
        int network = ioctl(one->tap.fd, TUNGETDEVNETNS);
        *routes = lb_kernel_routes_open(network);
        lb_close(&network);
    }
    one->index = lb_kernel_routes_interface(
        *routes, lb_directed_link_source(topology, one->nic.directed_link)->interface);
    if (!one->index) {
        lb_error error;
        lb_fail(&error, "cannot read the routes of h%u: %s", one->host, strerror(errno));
        lb_give_up(&error);
    }
}

void lb_hosts_attach(lb_hosts *hosts, uint32_t directed_link, int tap)
{
    lb_keeper *keeper = hosts->keeper;
    interface *fresh = &hosts->by_directed_link[directed_link];
    *fresh = (interface){.tap = {tap, on_readable},
                         .hosts = hosts,
                         .host = lb_directed_link_source(keeper->topology, directed_link)->node,
                         .next = fresh};
    lb_nic_init(&fresh->nic, &keeper->event_queue, hosts->links, directed_link,
                &keeper->counters[directed_link]);
    if (keeper->topology->links[directed_link / 2].kind == LB_LINK_OPTICAL)
        fresh->nic.rotor = hosts->rotor;
    interface *other = hosts->by_host[fresh->host];
    if (other) {
        fresh->next = other->next;
        other->next = fresh;
    }
    hosts->by_host[fresh->host] = fresh;
    follow_routes(hosts, fresh);
    lb_keeper_watch(keeper, &fresh->tap, EPOLLIN);
}

void lb_hosts_attach_remote(lb_hosts *hosts, uint32_t directed_link, lb_remote_delivery *deliver,
                            void *context)
{
    lb_hosts_attach(hosts, directed_link, -1);
    hosts->by_directed_link[directed_link].deliver = deliver;
    hosts->by_directed_link[directed_link].context = context;
}

lb_tcp *lb_hosts_tcp(const lb_hosts *hosts)
{
    return hosts->tcp;
}

lb_hosts *lb_hosts_new(lb_keeper *keeper, lb_links *links, lb_rotor *rotor)
{
    const lb_topology *topology = keeper->topology;
    lb_hosts *hosts = lb_calloc(1, sizeof *hosts + 2 * topology->link_count * sizeof(interface));
    *hosts =
        (lb_hosts){.keeper = keeper,
                   .links = links,
                   .rotor = rotor,
                   .tcp = lb_tcp_new(&keeper->event_queue, (lb_tcp_io){hosts, write_to, route}),
                   .routes = lb_calloc(topology->host_count, sizeof(int)),
                   .by_host = lb_calloc(topology->host_count, sizeof(interface *))};
    hosts->held = lb_calloc(topology->host_count, sizeof *hosts->held);
    for (uint32_t host = 0; host < topology->host_count; host++)
        lb_held_sends_init(&hosts->held[host], &keeper->event_queue, hosts->tcp, host);
    return hosts;
}
