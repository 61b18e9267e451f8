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
#define BUSY_SENDER 0.6   /* of a sample's time spent compressing, from which it is only a bound */
#define NEWS 0.75         /* of the estimate, below which a bound counts */
#define PROBE_BYTES (64 * 1024)
#define MAX_PROBE_DOUBLINGS 7

static double estimate(const lb_rate_estimator *estimator, const lb_rate_pool *pool)
{
    if (estimator->wire_time > 0)
        return estimator->wire_time;
    return pool->wire_time > 0 ? pool->wire_time : GIGABIT;
}

double lb_rate_estimator_wire_time(const lb_rate_estimator *estimator, const lb_rate_pool *pool)
{
    return estimator->probes.left ? 0 : estimate(estimator, pool);
}

void lb_rate_estimator_forget(lb_rate_estimator *estimator)
{
    estimator->count = 0;
    estimator->probes.done = 0;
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

static void add_sample(lb_rate_estimator *estimator, lb_rate_pool *pool, double bytes, double time,
                       size_t round_trips)
{
    double work = estimator->burst.work / (double)MAX(estimator->burst.worked_bytes, 1) * bytes;
    time = MAX(time - (double)estimator->round_trip * (double)round_trips, time * MIN_OF_SAMPLE);
    double sample =
        time / (bytes + PACKET * (double)round_trips) / (double)MAX(estimator->burst.sharers, 1);
    if (work <= BUSY_SENDER * time && bytes >= PACKET * (double)MAX(round_trips, 1))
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
    estimator->round_trip = reading.round_trip;
    estimator->reading.idle = reading.idle;
    if (reading.wire_time != estimator->reading.wire_time) {
        estimator->reading.wire_time = reading.wire_time;
        estimator->reading.bytes = estimator->burst.bytes;
        estimator->reading.repeats = 0;
    }
    /* Without bytes, it has measured only a handshake or control messages. */
    double bytes = (double)estimator->reading.bytes;
    if (reading.wire_time > 0 && bytes > 0 &&
        estimator->reading.repeats++ % REPEATS_PER_SAMPLE == 0)
        add_sample(estimator, pool, bytes, reading.wire_time * bytes, 1);
}

void lb_rate_estimator_sent(lb_rate_estimator *estimator, lb_rate_pool *pool, lb_sent_frame frame)
{
    bool idle = estimator->acks.outstanding == 0;
    add_to_burst(estimator, pool, frame, idle);
    if (idle) {
        estimator->acks.since = frame.now;
        estimator->acks.round_trips = 1;
    }
    estimator->acks.outstanding += frame.bytes;
}

void lb_rate_estimator_arrived(lb_rate_estimator *estimator, lb_rate_pool *pool, size_t bytes,
                               lb_time now)
{
    if (bytes == 0)
        return;
    estimator->acks.outstanding -= bytes;
    estimator->acks.bytes += (double)bytes;
    estimator->acks.time += (double)MAX(now - estimator->acks.since, 1);
    estimator->acks.since = now;
    if (estimator->acks.bytes < SAMPLE_BYTES && estimator->acks.outstanding > 0)
        return;
    add_sample(estimator, pool, estimator->acks.bytes, estimator->acks.time,
               estimator->acks.round_trips);
    estimator->acks.bytes = estimator->acks.time = 0;
    estimator->acks.round_trips = 0;
}
