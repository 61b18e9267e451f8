#include "transport/tcp/rate_estimator.h"

#include <string.h>
#include <sys/param.h>

#define GIGABIT 8.0 /* nanoseconds a byte */
#define SAMPLE_BYTES (32 * 1024)
#define PACKET 1500 /* A switch stores a burst's first packet, which adds that packet's time. */
/* TCP repeats its best estimate for as long as the sender leaves the path idle. That is weak
 * evidence, but in time it must outweigh older samples. */
#define REPEATS_PER_SAMPLE 8
#define MIN_OF_SAMPLE 0.2 /* that is left when the round trip has been taken off */
#define MIN_OF_FLIGHT 0.05
#define BUSY_SENDER 0.6   /* of a sample's time spent compressing, from which it is only a bound */
#define NEWS 0.75         /* of the estimate, below which a bound counts */
#define JITTER 20e3       /* nanoseconds by which busy threads may lengthen a flight */
#define CLEARLY_MORE 1.25 /* bytes than the quickest flight had */
#define PROBE_BYTES (64 * 1024)
#define MAX_PROBE_DOUBLINGS 7

static double estimate(const lb_rate_estimator *estimator, const lb_rate_pool *pool)
{
    if (estimator->wire_time > 0)
        return estimator->wire_time;
    if (pool->wire_time > 0)
        return pool->wire_time;
    return estimator->stated > 0 ? estimator->stated : GIGABIT;
}

double lb_rate_estimator_wire_time(const lb_rate_estimator *estimator, const lb_rate_pool *pool)
{
    return estimator->probes.left ? 0 : estimate(estimator, pool);
}

void lb_rate_estimator_forget(lb_rate_estimator *estimator)
{
    estimator->count = 0;
    estimator->probes.done = 0;
    estimator->acks.quickest = (lb_timed_bytes){0};
    estimator->acks.flights = 0;
}

/* It ignores a burst or a stall. Of two in the middle, it is the lesser. */
static double median(const double *samples, size_t count)
{
    double sorted[LB_RATE_ESTIMATOR_SAMPLES] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place > 0 && sorted[place - 1] > samples[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = samples[i];
    }
    return sorted[(count - 1) / 2];
}

/* A bound is a sample that the path may well beat. */
static void add_sample(lb_rate_estimator *estimator, lb_rate_pool *pool, double sample,
                       bool is_bound)
{
    sample /= (double)MAX(estimator->burst.sharers, 1);
    if (!is_bound)
        estimator->probes.work = 0;
    else if (sample > NEWS * estimate(estimator, pool))
        return;
    estimator->samples[estimator->count++ % LB_RATE_ESTIMATOR_SAMPLES] = sample;
    pool->wire_time = estimator->wire_time =
        median(estimator->samples, MIN(estimator->count, LB_RATE_ESTIMATOR_SAMPLES));
}

/* The first probe follows as much compressing as it is expected to take itself. */
static void consider_probe(lb_rate_estimator *estimator, const lb_rate_pool *pool,
                           lb_sent_frame frame)
{
    estimator->probes.left -= MIN(estimator->probes.left, frame.bytes);
    if (NEWS * estimate(estimator, pool) <= estimator->stated)
        return;
    estimator->probes.work += frame.work;
    double rarity = 1U << MIN(estimator->probes.done, MAX_PROBE_DOUBLINGS);
    if (estimator->probes.work < rarity * PROBE_BYTES * estimate(estimator, pool))
        return;
    estimator->probes.work = 0;
    estimator->probes.done++;
    estimator->probes.left = PROBE_BYTES;
    estimator->count = 0;
}

static void count_sharers(lb_rate_estimator *estimator, lb_rate_pool *pool, lb_time now)
{
    size_t count = 0;
    for (size_t i = 0; i < pool->busy_count; i++) {
        lb_rate_estimator *other = pool->busy[i];
        if (other != estimator && count + 1 < LB_RATE_POOL_SIZE &&
            (other->acks.outstanding > 0 || other->burst.ends > now))
            pool->busy[count++] = other;
    }
    pool->busy[count++] = estimator;
    pool->busy_count = count;
    for (size_t i = 0; i < count; i++)
        pool->busy[i]->burst.sharers = MAX(pool->busy[i]->burst.sharers, count);
}

/* A burst's first frame is compressed before any of it is timed. */
static void add_to_burst(lb_rate_estimator *estimator, lb_rate_pool *pool, lb_sent_frame frame,
                         bool is_first)
{
    if (is_first) {
        memset(&estimator->burst, 0, sizeof estimator->burst);
        estimator->burst.began = frame.now;
    } else if (frame.work > 0) {
        estimator->burst.work += frame.work;
        estimator->burst.worked_bytes += frame.bytes;
    }
    estimator->burst.bytes += frame.bytes;
    count_sharers(estimator, pool, frame.now);
    consider_probe(estimator, pool, frame);
}

void lb_rate_estimator_wrote(lb_rate_estimator *estimator, lb_rate_pool *pool, lb_sent_frame frame)
{
    add_to_burst(estimator, pool, frame, estimator->reading.idle);
    estimator->reading.idle = false;
    double time = (double)(frame.bytes * pool->busy_count) * estimate(estimator, pool);
    estimator->burst.ends = MAX(estimator->burst.ends, frame.now) + (lb_time)time;
}

void lb_rate_estimator_read(lb_rate_estimator *estimator, lb_rate_pool *pool,
                            lb_tcp_reading reading)
{
    estimator->reading.idle = reading.idle;
    if (reading.wire_time != estimator->reading.wire_time) {
        estimator->reading.wire_time = reading.wire_time;
        estimator->reading.bytes = estimator->burst.bytes;
        estimator->reading.repeats = 0;
    }
    /* Without bytes, it has measured only a handshake or control messages. */
    double bytes = (double)estimator->reading.bytes;
    if (reading.wire_time <= 0 || bytes == 0 ||
        estimator->reading.repeats++ % REPEATS_PER_SAMPLE != 0)
        return;
    double time = reading.wire_time * bytes;
    time = MAX(time - (double)reading.round_trip, time * MIN_OF_SAMPLE);
    double work = estimator->burst.work / (double)MAX(estimator->burst.worked_bytes, 1) * bytes;
    add_sample(estimator, pool, time / (bytes + PACKET),
               work > BUSY_SENDER * time || bytes < PACKET);
}

void lb_rate_estimator_sent(lb_rate_estimator *estimator, lb_rate_pool *pool, lb_sent_frame frame)
{
    add_to_burst(estimator, pool, frame, estimator->acks.outstanding == 0);
    estimator->acks.frames[estimator->acks.frame_count++ % LB_RATE_ESTIMATOR_FRAMES] = frame;
    estimator->acks.outstanding += frame.bytes;
}

/* NULL if it is too far back. */
static const lb_sent_frame *first_outstanding(const lb_rate_estimator *estimator)
{
    size_t count = estimator->acks.frame_count;
    size_t bytes = 0;
    for (size_t back = 1; back <= MIN(count, LB_RATE_ESTIMATOR_FRAMES); back++) {
        const lb_sent_frame *frame =
            &estimator->acks.frames[(count - back) % LB_RATE_ESTIMATOR_FRAMES];
        bytes += frame->bytes;
        if (bytes >= estimator->acks.outstanding)
            return frame;
    }
    return NULL;
}

static void add_flight(lb_rate_estimator *estimator, lb_rate_pool *pool, lb_timed_bytes flight)
{
    lb_timed_bytes *quickest = &estimator->acks.quickest;
    double whole = flight.time / flight.bytes;
    double longer = flight.time - quickest->time;
    if (estimator->acks.flights++ == 0) { /* It has also waited for the route's connections. */
        *quickest = flight;
        return;
    }
    if (estimator->acks.flights > 2 && longer > 0 &&
        flight.bytes > MAX(CLEARLY_MORE * quickest->bytes, PACKET)) {
        double slope = longer / (flight.bytes - quickest->bytes);
        add_sample(estimator, pool, MIN(MAX(slope, whole * MIN_OF_FLIGHT), whole),
                   longer < JITTER && estimator->wire_time > 0);
    } else if (flight.bytes > PACKET) {
        add_sample(estimator, pool, whole, estimator->wire_time > 0);
    } else if (pool->wire_time == 0 && estimator->probes.work > 0 && estimator->probes.done == 0) {
        estimator->probes.done = estimator->probes.left = 1; /* Frames are too small to time. */
    }
    if (longer < 0)
        *quickest = flight;
}

static void add_queued(lb_rate_estimator *estimator, lb_rate_pool *pool, lb_timed_bytes more)
{
    lb_timed_bytes *queued = &estimator->acks.queued;
    queued->bytes += more.bytes;
    queued->time += more.time;
    if (queued->bytes < SAMPLE_BYTES)
        return;
    add_sample(estimator, pool, queued->time / queued->bytes, false);
    *queued = (lb_timed_bytes){0};
}

void lb_rate_estimator_arrived(lb_rate_estimator *estimator, lb_rate_pool *pool, size_t bytes,
                               lb_time now)
{
    if (bytes == 0)
        return;
    const lb_sent_frame *first = first_outstanding(estimator);
    lb_time latest = estimator->acks.latest;
    if (first && (double)(latest - first->now) < estimator->acks.quickest.time)
        add_flight(estimator, pool,
                   (lb_timed_bytes){(double)bytes, (double)MAX(now - first->now, 1)});
    else if (latest >= estimator->burst.began)
        add_queued(estimator, pool, (lb_timed_bytes){(double)bytes, (double)MAX(now - latest, 1)});
    estimator->acks.outstanding -= bytes;
    estimator->acks.latest = now;
}
