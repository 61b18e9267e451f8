#include "testbed/init/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/schedule.h"
#include "testbed/files.h"
#include "testbed/init/init.h"
#include "testbed/init/interfaces.h"
#include "testbed/init/programs.h"
#include "testbed/init/strain.h"
#include "testbed/words.h"

#define SHORTEST_PAUSE (100 * LB_MILLISECOND)
#define PAUSE_PER_NODE (10 * LB_MILLISECOND) /* so that looking takes 2% of a core at most */

typedef struct {
    lb_time of_switch, of_host, of_port; /* the last two, of shapers */
} port_lag;

typedef struct {
    lb_time began, ended;
    lb_shaper_reading *shapers; /* two for each link */
    port_lag *lags;             /* by the switch at each of those ends */
    lb_time daemons_ran, interrupts;
    long long packets; /* into switches */
} sample;

struct lb_watch {
    lb_watched of;
    sample last;
    lb_time stolen_before;
    long long backlog_drops_before;
    double switch_lag, switch_busy, shaper_lag, sending;
};

static double seconds_of(lb_time time)
{
    return (double)time / LB_SECOND;
}

static long long total(json_t *node, const char *key)
{
    long long sum = 0;
    const char *name = NULL;
    json_t *interface = NULL;
    json_object_foreach (node, name, interface)
        sum += lb_json_integer(interface, key);
    return sum;
}

static lb_drops drops_at(const lb_watch *watch, size_t node)
{
    if (node < watch->of.topology->host_count)
        return LB_DROPS_OF_QUEUES;
    return watch->of.datapath == LB_DATAPATH_KERNEL ? LB_DROPS_OF_MODULE : LB_DROPS_OF_SOCKETS;
}

json_t *lb_watch_counters(const lb_watch *watch, lb_error *error)
{
    const lb_topology *topology = watch->of.topology;
    json_t *nodes = json_object();
    bool read = json_object_set_new(
                    nodes, LB_HEAD_NAME,
                    lb_interface_counters(watch->of.head->network, LB_DROPS_OF_QUEUES, error)) == 0;
    for (size_t i = 0; i < topology->node_count && read; i++)
        read = json_object_set_new(nodes, topology->nodes[i].name,
                                   lb_interface_counters(watch->of.nodes[i].network,
                                                         drops_at(watch, i), error)) == 0;
    if (!read) {
        json_decref(nodes);
        return NULL;
    }
    lb_wires_add_drops(watch->of.wires, nodes);
    return nodes;
}

static lb_schedule schedule_of_switch(const lb_watch *watch, size_t node)
{
    const lb_daemon *daemon = lb_daemons_find(
        watch->of.daemons, lb_path_of(LB_SWITCH_DAEMON, watch->of.topology->nodes[node].name).text);
    return daemon && daemon->pid ? lb_schedule_of(daemon->pid) : (lb_schedule){0};
}

/* Nothing, if the link was changed meanwhile. */
static lb_link_work work_between(lb_shaper_reading then, lb_shaper_reading now, uint32_t mtu)
{
    if (!now.rate || now.changes != then.changes)
        return (lb_link_work){0};
    double rate = (double)now.rate;
    return (lb_link_work){(double)(now.sent - then.sent) / rate, (double)then.queued / rate,
                          (mtu + LB_ETHERNET_HEADER) / rate};
}

static void weigh(lb_watch *watch, const sample *then, const sample *now)
{
    const lb_topology *topology = watch->of.topology;
    lb_kernel_work kernel = {.interrupts = seconds_of(now->interrupts - then->interrupts),
                             .packets = (double)(now->packets - then->packets)};
    lb_delays ports = {0};
    lb_delays timers = {0};
    lb_delays hosts = {0};
    double worst_shaper = 0;
    double busiest = 0;
    lb_delays lines = {0};
    /* The boards answer for the ring's links, since a frame may be late on them and yet on time. */
    for (size_t i = 0; i < 2 * topology->link_count && topology->links[i / 2].kind != LB_LINK_AWG;
         i++) {
        lb_link_work work = work_between(then->shapers[i], now->shapers[i], topology->mtu);
        double lag = lb_shaper_lag(work, seconds_of(now->began - then->ended));
        worst_shaper = MAX(worst_shaper, lag);
        lb_delays_add(&ports, seconds_of(MAX(now->lags[i].of_switch - then->lags[i].of_switch, 0)));
        lb_delays_add(&timers, seconds_of(now->lags[i].of_host - then->lags[i].of_host));
        lb_delays_add(&timers, seconds_of(now->lags[i].of_port - then->lags[i].of_port));
        if (lb_way_end(topology, (uint32_t)i)->node < topology->host_count)
            lb_delays_add(&hosts, work.sent);
        busiest = MAX(busiest, work.sent);
        lb_delays_add(&timers, seconds_of(now->shapers[i].line_late - then->shapers[i].line_late));
        lb_delays_add(&lines, seconds_of(now->shapers[i].line_asked - then->shapers[i].line_asked));
    }
    kernel.sent = hosts.sum;
    watch->sending += MIN(MAX(lb_delays_effect(hosts), busiest) + lb_delays_effect(lines),
                          seconds_of(now->ended - then->began));
    double lag =
        watch->of.datapath == LB_DATAPATH_KERNEL ? lb_kernel_lag(kernel) : lb_delays_effect(ports);
    watch->switch_lag += MIN(lag, seconds_of(now->ended - then->began));
    watch->switch_busy += seconds_of(MAX(now->daemons_ran - then->daemons_ran, 0));
    watch->shaper_lag += MAX(worst_shaper, lb_delays_effect(timers));
}

static void read_switches(const lb_watch *watch, json_t *nodes, sample *now)
{
    const lb_topology *topology = watch->of.topology;
    now->lags = lb_calloc(2 * topology->link_count, sizeof *now->lags);
    for (size_t i = 0; i < 2 * topology->link_count; i++) {
        const lb_meter *meter = lb_meters_at(watch->of.meters, topology, i);
        if (meter)
            now->lags[i] = (port_lag){lb_meter_switch_lag(meter), meter->host_lag, meter->own_lag};
    }
    for (size_t i = topology->host_count; i < topology->node_count; i++) {
        now->daemons_ran += schedule_of_switch(watch, i).ran;
        now->packets += total(json_object_get(nodes, topology->nodes[i].name), "rx_packets");
    }
    now->interrupts = lb_schedule_interrupts();
}

/* Returns the counters that it has read. */
static json_t *look(lb_watch *watch, lb_error *error)
{
    sample now = {.began = lb_now()};
    json_t *nodes = lb_watch_counters(watch, error);
    if (!nodes)
        return NULL;
    now.shapers = lb_wires_shapers(watch->of.wires, nodes);
    lb_meters_set_rates(watch->of.meters, watch->of.topology, now.shapers);
    read_switches(watch, nodes, &now);
    now.ended = lb_now();
    if (watch->last.shapers)
        weigh(watch, &watch->last, &now);
    free(watch->last.shapers);
    free(watch->last.lags);
    watch->last = now;
    return nodes;
}

lb_watch *lb_watch_start(lb_watched watched)
{
    lb_watch *watch = lb_calloc(1, sizeof *watch);
    watch->of = watched;
    watch->stolen_before = lb_schedule_stolen();
    watch->backlog_drops_before = lb_backlog_drops();
    return watch;
}

lb_time lb_watch_tend(lb_watch *watch, lb_time now)
{
    lb_time pause = MAX(SHORTEST_PAUSE, PAUSE_PER_NODE * (lb_time)watch->of.topology->node_count);
    if (now < watch->last.ended + pause)
        return watch->last.ended + pause;
    lb_error ignored; /* It is met again when the evidence is asked for. */
    json_decref(look(watch, &ignored));
    return lb_now() + pause;
}

static long long emulator_drops(const lb_watch *watch, json_t *nodes)
{
    long long sum =
        watch->of.datapath == LB_DATAPATH_KERNEL || watch->of.topology->routing.link_count
            ? lb_backlog_drops() - watch->backlog_drops_before
            : 0;
    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach (nodes, name, node)
        sum += total(node, "socket_drops") + total(node, "line_drops");
    return sum;
}

/* What the bridge's ports took in, and the head node itself did not. */
static long long management_packets(const lb_topology *topology, const json_t *head)
{
    long long packets = -lb_json_integer(json_object_get(head, "mgmt0"), "rx_packets");
    for (uint32_t host = 0; host < topology->host_count; host++)
        packets += lb_json_integer(json_object_get(head, topology->nodes[host].name), "rx_packets");
    return packets;
}

json_t *lb_watch_evidence(lb_watch *watch, lb_error *error)
{
    json_t *nodes = look(watch, error);
    if (!nodes)
        return NULL;
    const lb_topology *topology = watch->of.topology;
    const lb_page *page = watch->of.page;
    /* Users' programs write to the page, so it may hold anything. */
    char escapee[sizeof page->escapee + 1] = "";
    json_t *late = json_array();
    if (page)
        memcpy(escapee, page->escapee, sizeof page->escapee);
    for (uint32_t host = 0; page && host < topology->host_count; host++)
        json_array_append_new(late, json_real(seconds_of(page->hosts[host].late)));
    lb_delays boards_late = {0};
    lb_delays boards_busy = {0};
    for (uint32_t host = 0; host < topology->host_count && watch->of.boards[host]; host++) {
        lb_delays_add(&boards_late, seconds_of(watch->of.boards[host]->late));
        lb_delays_add(&boards_busy, seconds_of(watch->of.boards[host]->busy));
    }
    json_t *evidence = json_pack(
        "{sf sf sf sf sf sf sI sI sI so so}", "sending_seconds",
        watch->sending + lb_delays_effect(boards_busy), "board_lag_seconds",
        lb_delays_effect(boards_late), "stolen_seconds",
        seconds_of(lb_schedule_stolen() - watch->stolen_before), "switch_lag_seconds",
        watch->switch_lag, "switch_busy_seconds", watch->switch_busy, "shaper_lag_seconds",
        watch->shaper_lag, "emulator_drops", emulator_drops(watch, nodes), "management_packets",
        management_packets(topology, json_object_get(nodes, LB_HEAD_NAME)), "escapes",
        (json_int_t)(page ? page->escapes : 0), "escapee", lb_bytes_to_json(escapee),
        "late_seconds", late);
    json_decref(nodes);
    return evidence;
}
