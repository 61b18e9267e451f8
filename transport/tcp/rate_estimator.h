/* Estimates the time that one more byte takes on the path to a peer, from what has been seen to
 * cross it. The cost model weighs compressing against that time. No I/O.
 *
 * A measured time says too much in three ways, and each would make compressing look better than it
 * is:
 *
 * - It includes a round trip, which fewer bytes would not shorten. That is taken off.
 * - Peers that are sent to at once share the NIC, but they share the CPU just as much. So the time
 *   is divided by their number.
 * - A sender that is busy compressing measures its codec, and not the path. Such a sample is only
 *   an upper bound. If there are no others for long, the estimator asks for some plain bytes,
 *   unless the estimate is already that of the path's stated rate. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/clock.h"

#define LB_RATE_ESTIMATOR_SAMPLES 5
#define LB_RATE_ESTIMATOR_FRAMES 8
#define LB_RATE_POOL_SIZE 32

typedef struct lb_rate_estimator lb_rate_estimator;

typedef struct {
    size_t bytes;
    double work; /* nanoseconds that compressing them took */
    lb_time now;
} lb_sent_frame;

typedef struct {
    double bytes, time;
} lb_timed_bytes;

/* What the estimators of one kind of path have in common. Starts zeroed. */
typedef struct {
    double wire_time; /* the latest estimate for any peer, or 0 */
    lb_rate_estimator *busy[LB_RATE_POOL_SIZE];
    size_t busy_count;
} lb_rate_pool;

/* Starts zeroed, and must last as long as its pool is used. */
struct lb_rate_estimator {
    double samples[LB_RATE_ESTIMATOR_SAMPLES]; /* nanoseconds a byte, the latest ones */
    size_t count;
    double wire_time; /* their median; 0 before the first */
    double stated;    /* by the path's links, if the user has set it; or 0 */
    struct {          /* what has been sent since the path was idle */
        size_t bytes;
        double work;         /* nanoseconds of compressing that the path may have waited for */
        size_t worked_bytes; /* that it made */
        size_t sharers;      /* the most peers that were busy at once, this one included */
        lb_time began, ends; /* the end as expected */
    } burst;
    struct {
        double work;   /* nanoseconds of compressing since a sample measured the path itself */
        unsigned done; /* Each makes the next one rarer. */
        size_t left;   /* bytes */
    } probes;
    struct { /* for a path that TCP measures */
        double wire_time;
        size_t bytes; /* of the burst that it measured */
        size_t repeats;
        bool idle;
    } reading;
    struct {                                            /* for a path that acknowledges */
        lb_sent_frame frames[LB_RATE_ESTIMATOR_FRAMES]; /* the latest ones */
        size_t frame_count, flights, outstanding;
        lb_time latest;
        lb_timed_bytes quickest; /* flight, from sending to the acknowledgement */
        lb_timed_bytes queued;   /* behind others, for the sample that is being collected */
    } acks;
};

/* Nanoseconds a byte. Without a sample it is the pool's, or else the stated one, or else that of
 * 1 Gbit/s. During a probe it is 0, so that nothing is compressed. */
double lb_rate_estimator_wire_time(const lb_rate_estimator *estimator, const lb_rate_pool *pool);

/* The path has changed, so its next sample replaces all. */
void lb_rate_estimator_forget(lb_rate_estimator *estimator);

typedef struct {
    double wire_time;   /* of TCP's latest flight of packets; 0 if it has none */
    lb_time round_trip; /* the shortest so far */
    bool idle;
} lb_tcp_reading;

/* For a path that TCP measures: read before a frame is made, and then say what was written. */
void lb_rate_estimator_read(lb_rate_estimator *estimator, lb_rate_pool *pool,
                            lb_tcp_reading reading);
void lb_rate_estimator_wrote(lb_rate_estimator *estimator, lb_rate_pool *pool, lb_sent_frame frame);

/* For a path that acknowledges. Bytes that queued behind others are timed between acknowledgements.
 * Any others are compared with the quickest flight, which has the same round trip in it. */
void lb_rate_estimator_sent(lb_rate_estimator *estimator, lb_rate_pool *pool, lb_sent_frame frame);
void lb_rate_estimator_arrived(lb_rate_estimator *estimator, lb_rate_pool *pool, size_t bytes,
                               lb_time now);
