#include "clock/sync/lead.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "clock/keeper/held_sends.h"
#include "clock/sync/log_relay.h"
#include "clock/sync/socket_relay.h"
#include "clock/sync/tunnel.h"
#include "common/memory.h"

typedef struct {
    lb_watch tap;
    lb_lead *lead;
} interface;

struct lb_lead {
    lb_keeper *keeper;
    lb_sync_channel *channel; /* NULL until it has joined */
    lb_sync_status told;
    lb_keeper_status tally; /* as told */
    bool wants_round, has_answered;
    lb_sync_turn answer;
    interface by_directed_link[]; /* that leaves from it */
};

static void count_drops(const lb_lead *lead, uint32_t directed_link, const lb_link_counters *lost)
{
    if (lost->drops)
        lb_sync_put(lead->channel, (lb_sync_header){0, LB_SYNC_DROPS, directed_link, sizeof *lost},
                    lost);
}

/* The packets go with the next status, as the lead would not act on them any sooner. */
static void on_readable(lb_watch *tap)
{
    const interface *from = LB_CONTAINER(tap, interface, tap);
    const lb_lead *lead = from->lead;
    const lb_keeper *keeper = lead->keeper;
    uint32_t directed_link = (uint32_t)(from - lead->by_directed_link);
    uint32_t host = lb_directed_link_source(keeper->topology, directed_link)->node;
    lb_link_counters lost = {0};
    for (lb_packet *packet; lead->channel && (packet = lb_tap_read(tap->fd, &lost));) {
        lb_time due = lb_held_until(keeper->parts->memory->early_sends[host], packet, keeper->now);
        lb_sync_put(lead->channel,
                    (lb_sync_header){due, LB_SYNC_PACKET, directed_link,
                                     sizeof packet->offload + packet->size},
                    (char *)packet + offsetof(lb_packet, offload));
        lb_packet_release(packet);
    }
    count_drops(lead, directed_link, &lost);
}

void lb_lead_attach(lb_lead *lead, uint32_t directed_link, int tap)
{
    interface *fresh = &lead->by_directed_link[directed_link];
    *fresh = (interface){{tap, on_readable}, lead};
    lb_keeper_watch(lead->keeper, &fresh->tap, EPOLLIN);
}

static void on_delivery(void *context, lb_sync_header header, const void *payload)
{
    const lb_lead *lead = context;
    lead->keeper->must_look = true;
    if (write(lead->by_directed_link[header.subject].tap.fd, payload, header.size) >= 0)
        return;
    int cause = errno;
    lb_packet *packet = lb_packet_new(header.size);
    memcpy((char *)packet + offsetof(lb_packet, offload), payload, header.size);
    lb_packet_parse(packet, header.size - sizeof packet->offload);
    lb_link_counters lost = {0};
    lb_tap_count_refusal(packet, cause, &lost);
    count_drops(lead, header.subject ^ 1, &lost);
    lb_packet_release(packet);
}

static void on_welcome(void *context, lb_sync_header header, const void *payload)
{
    lb_clock_page *page = ((const lb_lead *)context)->keeper->page;
    lb_sync_unpack(header, payload, page->offsets, sizeof page->offsets);
}

static void on_round(void *context, lb_sync_header header, const void *payload)
{
    (void)header, (void)payload;
    ((lb_lead *)context)->wants_round = true;
}

static void on_answer(void *context, lb_sync_header header, const void *payload)
{
    lb_lead *lead = context;
    lb_sync_unpack(header, payload, &lead->answer, sizeof lead->answer);
    lead->has_answered = true;
}

bool lb_lead_join(lb_lead *lead, const int fds[3], const char *folder, lb_error *error)
{
    lb_sync_channel *channel = lead->channel = lb_sync_channel_new(lead->keeper, fds[0], LB_LEAD);
    lb_sync_handle(channel, LB_SYNC_WELCOME, on_welcome, lead);
    lb_sync_handle(channel, LB_SYNC_ROUND, on_round, lead);
    lb_sync_handle(channel, LB_SYNC_DELIVERY, on_delivery, lead);
    lb_sync_handle(channel, LB_SYNC_ANSWER, on_answer, lead);
    lb_tunnel_open(lead->keeper, channel, fds[1]);
    lb_socket_relay_listen(lead->keeper, channel, fds[2]);
    return lb_log_relay_follow(lead->keeper, channel, folder, error);
}

bool lb_lead_takes_round(lb_lead *lead)
{
    bool wanted = lead->wants_round;
    lead->wants_round = false;
    return wanted;
}

static void tell_tally(lb_lead *lead)
{
    lb_keeper_status tally = {.is_spool_full = lead->keeper->parts->memory->spool.is_full};
    lb_parts_report_escapes(lead->keeper, &tally);
    if (tally.escapes != lead->tally.escapes || tally.is_spool_full != lead->tally.is_spool_full)
        lb_sync_put(lead->channel, (lb_sync_header){.kind = LB_SYNC_TALLY, .size = sizeof tally},
                    &tally);
    lead->tally = tally;
}

void lb_lead_settle(lb_lead *lead, const lb_threads *threads)
{
    if (!lead->channel)
        return;
    lb_sync_status status = {.received = lb_sync_received(lead->channel),
                             .next = lb_event_queue_first(&lead->keeper->event_queue).time,
                             .turns = lb_threads_turns(threads),
                             .stalls = lb_task_scheduler_stalls(lb_threads_scheduler(threads)) > 0};
    tell_tally(lead);
    if (memcmp(&status, &lead->told, sizeof status) != 0)
        lb_sync_put(lead->channel, (lb_sync_header){.kind = LB_SYNC_STATUS, .size = sizeof status},
                    &status);
    lead->told = status;
    lb_sync_flush(lead->channel);
}

static bool is_tracing(const lb_lead *lead)
{
    return lead->keeper->parts->fds[LB_SPOOL_FD] >= 0;
}

static lb_activity_id begin_turn(void *context, lb_recorded_thread *thread,
                                 const lb_recorded_turn *turn, lb_tcp_query *query, uid_t member)
{
    (void)member; /* A class is never spread. */
    lb_lead *lead = context;
    if (!query && !is_tracing(lead))
        return 0;
    lb_sync_turn asked = {.domain = thread->domain, .asks_tcp = query, .turn = *turn};
    if (query)
        asked.query = *query;
    lb_sync_put(lead->channel, (lb_sync_header){0, LB_SYNC_TURN, thread->number, sizeof asked},
                &asked);
    lead->has_answered = false;
    lb_sync_await(lead->channel, &lead->has_answered);
    if (query)
        *query = lead->answer.query;
    return lead->answer.activity;
}

static void note(void *context, lb_recorded_thread *thread, lb_thread_event event)
{
    const lb_lead *lead = context;
    lb_sync_thread_event news = {thread->domain, event};
    if (is_tracing(lead) || event == LB_THREAD_EXITED)
        lb_sync_put(lead->channel, (lb_sync_header){0, LB_SYNC_THREAD, thread->number, sizeof news},
                    &news);
}

lb_threads_io lb_lead_threads_io(lb_lead *lead)
{
    return (lb_threads_io){lead, begin_turn, note};
}

lb_lead *lb_lead_new(lb_keeper *keeper)
{
    lb_lead *lead =
        lb_calloc(1, sizeof *lead + 2 * keeper->topology->link_count * sizeof(interface));
    lead->keeper = keeper;
    return lead;
}
