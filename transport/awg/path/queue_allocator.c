/* Hands the board's memory to the queues in which this rank sends. At the start it claims a seed
 * for each rank, so that it can always go on. In the fixed layout that is all. Otherwise a queue
 * moves to a region of its own when its messages need more. */
#include <inttypes.h>
#include <sys/param.h>

#include "common/units.h"
#include "transport/shared_state.h"

#define DEFAULT_QUEUE (128 * 1024) /* at most, on demand: room for three of the largest pieces */
#define SPARE_SHARE 8              /* one part in so many is left for other jobs' seeds */
#define AFTER_REFUSAL (10 * LB_MILLISECOND)

static void count_held(lb_transport *transport, int64_t change)
{
    uint64_t *most = &transport->out.counters.ring_memory_bytes;
    transport->ring.held += (uint64_t)change;
    *most = MAX(*most, transport->ring.held);
}

static bool refuse_job(const lb_transport *transport, uint64_t seed, const lb_grant *grant,
                       lb_error *error)
{
    uint64_t needed = seed * transport->ranks * transport->ranks;
    uint64_t memory = lb_board_about(transport->ring.board)->model.memory;
    if (grant->crowded)
        return lb_bad_input(error,
                            "the AWG board has its limit of %d regions; run fewer jobs at once",
                            LB_MAX_REGIONS);
    return lb_bad_input(
        error,
        "a job of %u ranks needs %s (%" PRIu64 " bytes) of the AWG board's memory, at %s a queue, "
        "and the board has %s%s; raise 'memory' under 'awg', %sor set btl_lambda_path to tree",
        transport->ranks, lb_format_bytes(needed).text, needed, lb_format_bytes(seed).text,
        lb_format_bytes(memory).text, needed <= memory ? ", too much of which others hold" : "",
        seed > LB_MIN_QUEUE ? "set a lower btl_lambda_awg_queue, " : "");
}

static uint64_t seed_size(const lb_transport *transport)
{
    const lb_transport_config *config = &transport->config;
    uint64_t memory = lb_board_about(transport->ring.board)->model.memory;
    uint64_t size = config->queue ? config->queue : memory / transport->ranks / transport->ranks;
    return config->fixed_layout ? MAX(size / LB_REGION_GRAIN * LB_REGION_GRAIN, LB_MIN_QUEUE)
                                : LB_MIN_QUEUE;
}

static lb_region seed_of(const lb_transport *transport, const lb_peer *peer)
{
    lb_region seeds = transport->ring.seeds;
    uint32_t size = seeds.size / transport->ranks;
    bool member = peer >= transport->members && peer < transport->members + transport->ranks;
    return member ? (lb_region){seeds.offset + peer->endpoint.name.rank * size, size} : (lb_region){0};
}

bool lb_queues_start(lb_transport *transport, lb_error *error)
{
    uint64_t seed = seed_size(transport);
    uint64_t row = seed * transport->ranks;
    lb_grant grant = {0};
    if (row * transport->ranks <= lb_board_about(transport->ring.board)->model.memory &&
        !lb_board_claim(transport->ring.board, &(lb_claim){.size = (uint32_t)row}, &grant, error))
        return false;
    if (!grant.region.size)
        return refuse_job(transport, seed, &grant, error);
    transport->ring.seeds = grant.region;
    count_held(transport, (int64_t)row);
    for (lb_peer *peer = transport->members; peer < transport->members + transport->ranks; peer++)
        peer->out.queue.region = seed_of(transport, peer);
    /* Then the order in which the ranks started leaves no trace in the job's times. */
    return lb_board_let_token_park(transport->ring.board, error);
}

static bool is_seed(const lb_transport *transport, lb_region region)
{
    return region.offset - transport->ring.seeds.offset < transport->ring.seeds.size;
}

void lb_queues_tidy(lb_transport *transport, lb_peer *peer)
{
    lb_region done = lb_ring_buffer_take_retired(&peer->out.queue);
    if (!done.size || is_seed(transport, done))
        return;
    count_held(transport, -(int64_t)done.size);
    lb_board_release(transport->ring.board, &(lb_claim){.offset = done.offset}, &(lb_grant){0},
                     &(lb_error){0});
}

static void move(lb_transport *transport, lb_peer *peer, lb_region region)
{
    lb_ring_buffer_move(&peer->out.queue, region);
    lb_awg_path_prod(transport, peer);
    lb_queues_tidy(transport, peer);
}

static uint64_t power_of_two_from(uint64_t least)
{
    uint64_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}

/* Ranks have equal budgets, and a rank's partners equal shares. Those halve when it gains a third
 * partner, a fifth, a ninth, so that queues seldom have to shrink. */
static uint64_t share_of(const lb_transport *transport)
{
    uint64_t memory = lb_board_about(transport->ring.board)->model.memory;
    uint64_t budget = (memory - memory / SPARE_SHARE) / transport->ranks;
    budget -= MIN(budget, transport->ring.seeds.size);
    return budget / power_of_two_from(MAX(transport->ring.partners, 2));
}

static void add_partner(lb_transport *transport, lb_peer *fresh)
{
    fresh->out.partner = true;
    transport->ring.partners++;
    uint64_t share = share_of(transport);
    for (lb_peer *peer = transport->members; peer < transport->members + transport->ranks; peer++) {
        const lb_ring_buffer *queue = &peer->out.queue;
        if (queue->region.size > share && !is_seed(transport, queue->region) &&
            !queue->retired.size && !peer->out.ring_lost)
            move(transport, peer, seed_of(transport, peer));
    }
}

static bool claim(lb_transport *transport, lb_peer *peer, uint64_t size)
{
    uint64_t memory = lb_board_about(transport->ring.board)->model.memory;
    lb_claim wanted = {.size = (uint32_t)(size / LB_REGION_GRAIN * LB_REGION_GRAIN),
                       .spare = size > LB_MIN_QUEUE ? (uint32_t)(memory / SPARE_SHARE) : 0};
    lb_grant grant = {0};
    if (!lb_board_claim(transport->ring.board, &wanted, &grant, &(lb_error){0}) ||
        !grant.region.size)
        return false;
    count_held(transport, grant.region.size);
    move(transport, peer, grant.region);
    return true;
}

bool lb_queues_fit(lb_transport *transport, lb_peer *peer, uint64_t whole_size, bool full)
{
    const lb_ring_buffer *queue = &peer->out.queue;
    if (!queue->region.size && !claim(transport, peer, seed_size(transport)) &&
        !claim(transport, peer, LB_MIN_QUEUE))
        return false;
    uint64_t size = queue->region.size;
    uint64_t most = transport->config.queue ? transport->config.queue : DEFAULT_QUEUE;
    uint64_t wanted =
        MIN(MAX(power_of_two_from(4 * MIN(whole_size, most)), full ? 2 * size : 0), most);
    if (transport->config.fixed_layout || wanted <= size || queue->retired.size)
        return true;
    if (!peer->out.partner)
        add_partner(transport, peer);
    wanted = MIN(wanted, share_of(transport));
    if (wanted < size + size / 4 || lb_now() < transport->ring.claim_from)
        return true;
    for (; !claim(transport, peer, wanted) && wanted / 2 >= size + size / 4; wanted /= 2)
        continue;
    if (queue->region.size != wanted / LB_REGION_GRAIN * LB_REGION_GRAIN)
        transport->ring.claim_from = lb_now() + AFTER_REFUSAL;
    return true;
}
