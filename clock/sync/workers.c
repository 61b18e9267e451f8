#include "clock/sync/workers.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "clock/sync/log_relay.h"
#include "clock/sync/socket_relay.h"
#include "clock/sync/tunnel.h"
#include "common/abi/state_folder.h"
#include "common/memory.h"

typedef struct {
    lb_event round;
    lb_workers *all;
    lb_sync_channel *channel; /* NULL for the lead, and until it has joined */
    lb_sync_status status;
    lb_keeper_status tally;
    lb_real_time escaped; /* when its last escape became known */
} worker;

struct lb_workers {
    lb_keeper *keeper;
    lb_hosts *hosts;
    lb_threads_io io;
    const char *folder;
    void *threads; /* a search tree of lb_recorded_thread */
    worker by_machine[];
};

static void begin_round(lb_event *round, lb_time now)
{
    (void)now;
    worker *one = LB_CONTAINER(round, worker, round);
    lb_event_queue_set(&one->all->keeper->event_queue, round, LB_NEVER);
    lb_sync_send(one->channel, (lb_sync_header){.kind = LB_SYNC_ROUND}, NULL);
}

/* What comes from outside the clock finds a worker at the time of the last message to it. */
static void on_status(void *context, lb_sync_header header, const void *payload)
{
    worker *one = context;
    lb_keeper *keeper = one->all->keeper;
    lb_sync_unpack(header, payload, &one->status, sizeof one->status);
    lb_event_queue_set(&keeper->event_queue, &one->round, MAX(one->status.next, keeper->now));
}

static void on_tally(void *context, lb_sync_header header, const void *payload)
{
    worker *one = context;
    uint64_t escapes = one->tally.escapes;
    lb_sync_unpack(header, payload, &one->tally, sizeof one->tally);
    if (one->tally.escapes > escapes)
        one->escaped = lb_real_now();
}

static void on_packet(void *context, lb_sync_header header, const void *payload)
{
    const worker *one = context;
    lb_packet *packet = lb_packet_new(header.size);
    memcpy((char *)packet + offsetof(lb_packet, offload), payload, header.size);
    if (lb_packet_parse(packet, header.size - sizeof packet->offload))
        lb_hosts_send(one->all->hosts, header.subject, packet, header.time);
    lb_packet_release(packet);
}

static void on_drops(void *context, lb_sync_header header, const void *payload)
{
    const worker *one = context;
    lb_link_counters lost;
    lb_sync_unpack(header, payload, &lost, sizeof lost);
    one->all->keeper->counters[header.subject].drops += lost.drops;
    one->all->keeper->counters[header.subject].emulator_drops += lost.emulator_drops;
}

static int compare_numbers(const void *a, const void *b)
{
    uint32_t first = ((const lb_recorded_thread *)a)->number;
    uint32_t second = ((const lb_recorded_thread *)b)->number;
    return (first > second) - (first < second);
}

static lb_recorded_thread *thread_of(lb_workers *all, uint32_t number, uint32_t domain)
{
    lb_recorded_thread key = {.number = number, .domain = domain};
    lb_recorded_thread **place = tsearch(&key, &all->threads, compare_numbers);
    if (*place == &key)
        *place = memcpy(lb_malloc(sizeof key), &key, sizeof key);
    return *place;
}

static void on_turn(void *context, lb_sync_header header, const void *payload)
{
    const worker *one = context;
    const lb_threads_io *io = &one->all->io;
    lb_sync_turn asked;
    lb_sync_unpack(header, payload, &asked, sizeof asked);
    asked.activity = io->turn(io->context, thread_of(one->all, header.subject, asked.domain),
                              &asked.turn, asked.asks_tcp ? &asked.query : NULL, LB_NO_USER);
    lb_sync_send(one->channel, (lb_sync_header){.kind = LB_SYNC_ANSWER, .size = sizeof asked},
                 &asked);
}

static void on_thread_event(void *context, lb_sync_header header, const void *payload)
{
    lb_workers *all = ((const worker *)context)->all;
    lb_sync_thread_event news;
    lb_sync_unpack(header, payload, &news, sizeof news);
    lb_recorded_thread *thread = thread_of(all, header.subject, news.domain);
    all->io.note(all->io.context, thread, news.event);
    if (news.event != LB_THREAD_EXITED)
        return;
    tdelete(thread, &all->threads, compare_numbers);
    free(thread);
}

static void deliver(void *context, uint32_t directed_link, const lb_packet *packet)
{
    const worker *one = context;
    lb_sync_send(
        one->channel,
        (lb_sync_header){0, LB_SYNC_DELIVERY, directed_link, sizeof packet->offload + packet->size},
        (const char *)packet + offsetof(lb_packet, offload));
}

void lb_workers_add(lb_workers *workers, uint32_t machine, int socket, int tap)
{
    lb_keeper *keeper = workers->keeper;
    const lb_topology *topology = keeper->topology;
    worker *one = &workers->by_machine[machine];
    lb_sync_channel *channel = lb_sync_channel_new(keeper, socket, machine);
    uint32_t place = topology->host_count + LB_EXTRA_DOMAINS + machine;
    *one =
        (worker){.round = {.rank = lb_event_rank(LB_EVENT_HOST, place, 0), .happen = begin_round},
                 .all = workers,
                 .channel = channel};
    lb_sync_handle(channel, LB_SYNC_STATUS, on_status, one);
    lb_sync_handle(channel, LB_SYNC_TALLY, on_tally, one);
    lb_sync_handle(channel, LB_SYNC_PACKET, on_packet, one);
    lb_sync_handle(channel, LB_SYNC_DROPS, on_drops, one);
    lb_sync_handle(channel, LB_SYNC_TURN, on_turn, one);
    lb_sync_handle(channel, LB_SYNC_THREAD, on_thread_event, one);
    lb_tunnel_open(keeper, channel, tap);
    lb_socket_relay_serve(keeper, channel,
                          lb_path_of("%s/" LB_STATE_CONTROL_SOCKET, workers->folder).text);
    lb_log_relay_serve(keeper, channel, workers->folder);
    for (uint32_t directed = 0; directed < 2 * topology->link_count; directed++)
        if (lb_machine_of(&keeper->machines, lb_directed_link_source(topology, directed)->node) ==
            machine)
            lb_hosts_attach_remote(workers->hosts, directed, deliver, one);
    lb_sync_send(channel,
                 (lb_sync_header){.kind = LB_SYNC_WELCOME, .size = sizeof keeper->page->offsets},
                 keeper->page->offsets);
}

bool lb_workers_have_settled(const lb_workers *workers)
{
    for (size_t machine = 1; machine < workers->keeper->machines.count; machine++) {
        const worker *one = &workers->by_machine[machine];
        if (one->channel && one->status.received != lb_sync_sent(one->channel))
            return false;
    }
    return true;
}

bool lb_workers_stall(const lb_workers *workers)
{
    for (size_t machine = 1; machine < workers->keeper->machines.count; machine++)
        if (workers->by_machine[machine].status.stalls)
            return true;
    return false;
}

void lb_workers_add_status(const lb_workers *workers, lb_keeper_status *status)
{
    lb_time latest = workers->keeper->parts->memory->escapes.real_time;
    for (size_t machine = 1; machine < workers->keeper->machines.count; machine++) {
        const worker *one = &workers->by_machine[machine];
        status->turns += one->status.turns;
        status->escapes += one->tally.escapes;
        status->is_spool_full |= one->tally.is_spool_full;
        if (one->escaped.nanoseconds > latest) {
            latest = one->escaped.nanoseconds;
            memcpy(status->last_escape, one->tally.last_escape, sizeof status->last_escape - 1);
        }
    }
}

lb_workers *lb_workers_new(lb_keeper *keeper, lb_hosts *hosts, const lb_threads_io *io,
                           const char *folder)
{
    lb_workers *all = lb_calloc(1, sizeof *all + keeper->machines.count * sizeof(worker));
    *all = (lb_workers){.keeper = keeper, .hosts = hosts, .io = *io, .folder = folder};
    return all;
}
