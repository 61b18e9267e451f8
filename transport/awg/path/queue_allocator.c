#include "transport/awg/path/queue_allocator.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/units.h"
#include "transport/awg/path/descriptor.h"

#define DEFAULT_QUEUE (128 * 1024) /* at most, on demand: room for three of the largest pieces */
#define SPARE_SHARE 8              /* one part in so many is left for other jobs' base regions */
#define PAUSE_AFTER_REFUSAL (10 * LB_MILLISECOND)

static void count_held(lb_transport *transport, int64_t change)
{
    uint64_t *max = &transport->out.counters.ring_memory_bytes;
    transport->awg.held += (uint64_t)change;
    *max = MAX(*max, transport->awg.held);
}

static bool explain_refusal(const lb_transport *transport, uint64_t base, const lb_grant *grant,
                            lb_error *error)
{
    uint64_t needed = base * transport->ranks * transport->ranks;
    uint64_t memory = lb_board_about(transport->awg.board)->model.memory;
    if (grant->crowded)
        return lb_bad_input(error,
                            "the AWG board has its limit of %d regions; run fewer jobs at once",
                            LB_MAX_REGIONS);
    return lb_bad_input(
        error,
        "a job of %u ranks needs %s (%" PRIu64 " bytes) of the AWG board's memory, at %s a queue, "
        "and the board has %s%s; raise 'memory' under 'awg', %sor set btl_lambda_path to tree",
        transport->ranks, lb_format_bytes(needed).text, needed, lb_format_bytes(base).text,
        lb_format_bytes(memory).text, needed <= memory ? ", too much of which others hold" : "",
        base > LB_MIN_QUEUE ? "set a lower btl_lambda_awg_queue, " : "");
}

static uint64_t base_size(const lb_transport *transport)
{
    const lb_transport_config *config = &transport->config;
    uint64_t memory = lb_board_about(transport->awg.board)->model.memory;
    uint64_t size = config->queue ? config->queue : memory / transport->ranks / transport->ranks;
    return config->fixed_layout ? MAX(size / LB_REGION_GRAIN * LB_REGION_GRAIN, LB_MIN_QUEUE)
                                : LB_MIN_QUEUE;
}

static lb_region base_region_of(const lb_transport *transport, const lb_peer *peer)
{
    lb_region bases = transport->awg.base_regions;
    uint32_t size = bases.size / transport->ranks;
    bool member = peer >= transport->members && peer < transport->members + transport->ranks;
    return member ? (lb_region){bases.offset + peer->endpoint.name.rank * size, size}
                  : (lb_region){0};
}

bool lb_awg_queues_start(lb_transport *transport, lb_error *error)
{
    uint64_t base = base_size(transport);
    uint64_t row = base * transport->ranks;
    lb_grant grant = {0};
    if (row * transport->ranks <= lb_board_about(transport->awg.board)->model.memory &&
        !lb_board_claim(transport->awg.board, &(lb_claim){.size = (uint32_t)row}, &grant, error))
        return false;
    if (!grant.region.size)
        return explain_refusal(transport, base, &grant, error);
    transport->awg.base_regions = grant.region;
    count_held(transport, (int64_t)row);
    for (lb_peer *peer = transport->members; peer < transport->members + transport->ranks; peer++)
        peer->awg.queue.region = base_region_of(transport, peer);
    /* With the token parked, the order in which the ranks started cannot affect the job's times. */
    return lb_board_let_token_park(transport->awg.board, error);
}

static bool is_base_region(const lb_transport *transport, lb_region region)
{
    return region.offset - transport->awg.base_regions.offset < transport->awg.base_regions.size;
}

void lb_awg_queue_release_retired(lb_transport *transport, lb_peer *peer)
{
    lb_region done = lb_ring_buffer_take_retired(&peer->awg.queue);
    if (!done.size || is_base_region(transport, done))
        return;
    count_held(transport, -(int64_t)done.size);
    lb_board_release(transport->awg.board, &(lb_claim){.offset = done.offset}, &(lb_grant){0},
                     &(lb_error){0});
}

static void move(lb_transport *transport, lb_peer *peer, lb_region region)
{
    lb_ring_buffer_move(&peer->awg.queue, region);
    lb_awg_descriptor_request_ack(transport, peer);
    lb_awg_queue_release_retired(transport, peer);
}

static uint64_t power_of_two_from(uint64_t min)
{
    uint64_t power = 1;
    while (power < min)
        power *= 2;
    return power;
}

/* All ranks have equal budgets, and a rank's growing queues have equal shares of its budget. The
 * shares halve only at the third such queue, the fifth, the ninth, so that queues seldom shrink. */
static uint64_t share_of(const lb_transport *transport)
{
    uint64_t memory = lb_board_about(transport->awg.board)->model.memory;
    uint64_t budget = (memory - memory / SPARE_SHARE) / transport->ranks;
    budget -= MIN(budget, transport->awg.base_regions.size);
    return budget / power_of_two_from(MAX(transport->awg.growing_peers, 2));
}

static void add_growing_peer(lb_transport *transport, lb_peer *fresh)
{
    fresh->awg.growing = true;
    transport->awg.growing_peers++;
    uint64_t share = share_of(transport);
    for (lb_peer *peer = transport->members; peer < transport->members + transport->ranks; peer++) {
        const lb_ring_buffer *queue = &peer->awg.queue;
        if (queue->region.size > share && !is_base_region(transport, queue->region) &&
            !queue->retired.size && !peer->awg.lost)
            move(transport, peer, base_region_of(transport, peer));
    }
}

static bool claim(lb_transport *transport, lb_peer *peer, uint64_t size)
{
    uint64_t memory = lb_board_about(transport->awg.board)->model.memory;
    lb_claim wanted = {.size = (uint32_t)(size / LB_REGION_GRAIN * LB_REGION_GRAIN),
                       .spare = size > LB_MIN_QUEUE ? (uint32_t)(memory / SPARE_SHARE) : 0};
    lb_grant grant = {0};
    if (!lb_board_claim(transport->awg.board, &wanted, &grant, &(lb_error){0}) ||
        !grant.region.size)
        return false;
    lb_debug("the queue to rank %u moves to %u bytes at %u", peer->endpoint.name.rank,
             grant.region.size, grant.region.offset);
    count_held(transport, grant.region.size);
    move(transport, peer, grant.region);
    return true;
}

bool lb_awg_queue_fit(lb_transport *transport, lb_peer *peer, uint64_t whole_size, bool full)
{
    const lb_ring_buffer *queue = &peer->awg.queue;
    if (!queue->region.size && !claim(transport, peer, base_size(transport)) &&
        !claim(transport, peer, LB_MIN_QUEUE))
        return false;
    uint64_t size = queue->region.size;
    uint64_t max = transport->config.queue ? transport->config.queue : DEFAULT_QUEUE;
    /* A queue should hold four messages. It moves only if that makes it a quarter larger. */
    uint64_t wanted =
        MIN(MAX(power_of_two_from(4 * MIN(whole_size, max)), full ? 2 * size : 0), max);
    if (transport->config.fixed_layout || wanted <= size || queue->retired.size)
        return true;
    if (!peer->awg.growing)
        add_growing_peer(transport, peer);
    wanted = MIN(wanted, share_of(transport));
    if (wanted < size + size / 4 || lb_now() < transport->awg.next_claim)
        return true;
    for (; !claim(transport, peer, wanted) && wanted / 2 >= size + size / 4; wanted /= 2)
        continue;
    if (queue->region.size != wanted / LB_REGION_GRAIN * LB_REGION_GRAIN)
        transport->awg.next_claim = lb_now() + PAUSE_AFTER_REFUSAL;
    return true;
}
