/* A board's view of its ring as text, for someone who asks why a job has stalled. */
#include <inttypes.h>

#include "transport/awg/ring/ring_state.h"

static const char *membership_state(const lb_ring *ring)
{
    if (!ring->membership.committed)
        return ring->membership.leading ? "waits for its gather to come back"
                                        : "waits for the leader's commit";
    if (ring->membership.copying)
        return "brings the other boards up to date";
    return ring->view.settled == ring->tuning.epoch ? "is whole"
                                                    : "waits for all boards to be up to date";
}

static const char *token_state(const lb_ring *ring)
{
    if (ring->token.held)
        return "is here";
    return ring->token.requested ? "is at another board, and has been requested"
                                 : "is at another board";
}

static size_t count_from(const lb_queued_cell *entry)
{
    size_t count = 0;
    for (; entry; entry = STAILQ_NEXT(entry, next))
        count++;
    return count;
}

static void describe_cells(const lb_ring *ring, FILE *out)
{
    size_t unsent = count_from(ring->unsent);
    size_t unconfirmed = count_from(STAILQ_FIRST(&ring->own)) - unsent;
    if (unsent)
        fprintf(out, "own cells not sent yet: %zu\n", unsent);
    if (unconfirmed)
        fprintf(out, "own cells sent and not confirmed: %zu\n", unconfirmed);
    if (ring->have < ring->top)
        fprintf(out, "cell %" PRIu64 " is missing, of %" PRIu64 " so far\n", ring->have, ring->top);
    if (!lb_sequencing_has_room(ring))
        fprintf(out, "the log is full until all boards have cell %" PRIu64 "\n", ring->stable);
    if (ring->retries)
        fprintf(out, "retries without an answer: %u\n", ring->retries);
}

void lb_ring_describe(const lb_ring *ring, FILE *out)
{
    if (!ring->tuning.count) {
        fputs(ring->tuning.epoch ? "ring: this host is tuned out\n" : "ring: not tuned yet\n", out);
        return;
    }
    fputs("ring:", out);
    for (uint32_t place = 0; place < ring->tuning.count; place++)
        fprintf(out, " h%d", ring->tuning.hosts[place]);
    fprintf(out, ", epoch %" PRIu64 ", %s\n", ring->tuning.epoch, membership_state(ring));
    if (ring->membership.committed)
        fprintf(out, "token: %s\n", token_state(ring));
    describe_cells(ring, out);
}
