#include "workloads/pingpong/round_trips.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "workloads/shared/job.h"
#include "workloads/shared/mix.h"

enum {
    BATCH_BYTES = 16 << 20, /* each way */
    BATCH_TRIPS = 4096,
    UNRECEIVED = 0xa5, /* not zero, which is a payload */
    MIN_SLEEP_NS = 50 * 1000,
    MAX_SLEEP_NS = 10 * 1000 * 1000,
};

enum {
    DATA_TAG,
    HANDSHAKE_TAG
};

/* Round trips that run back to back, with their data made before and checked after. */
typedef struct {
    size_t size, trips;
    char *outgoing, *incoming, *expected;
    MPI_Status *statuses;
    double *times;
} batch;

void lb_sleeping_barrier(MPI_Comm ranks)
{
    MPI_Request barrier;
    MPI_Ibarrier(ranks, &barrier);
    struct timespec interval = {.tv_nsec = MIN_SLEEP_NS};
    for (;;) {
        int over;
        MPI_Test(&barrier, &over, MPI_STATUS_IGNORE);
        if (over)
            return;
        nanosleep(&interval, NULL);
        if (2 * interval.tv_nsec <= MAX_SLEEP_NS)
            interval.tv_nsec *= 2;
    }
}

static size_t batch_room(size_t size)
{
    if (size >= BATCH_BYTES)
        return 1;
    return size * BATCH_TRIPS <= BATCH_BYTES ? BATCH_TRIPS : BATCH_BYTES / size;
}

size_t lb_round_trips_bytes(size_t size)
{
    return (2 * batch_room(size) + 1) * size;
}

static void generate(const lb_round_trips *pair, int sender, size_t trip, char *buffer, size_t size)
{
    uint64_t key = lb_mix_in(lb_mix_in(pair->seed, sender), pair->trips + trip);
    lb_payload_fill(pair->payload, key, buffer, size);
}

static void prepare(const lb_round_trips *pair, batch *set)
{
    for (size_t trip = 0; trip < set->trips; trip++)
        generate(pair, lb_job_rank(), trip, set->outgoing + trip * set->size, set->size);
    memset(set->incoming, UNRECEIVED, set->trips * set->size);
}

static void send_trip(const lb_round_trips *pair, const batch *set, size_t trip)
{
    MPI_Send(set->outgoing + trip * set->size, (int)set->size, MPI_BYTE, pair->peer, DATA_TAG,
             MPI_COMM_WORLD);
}

static void receive_trip(const lb_round_trips *pair, batch *set, size_t trip)
{
    MPI_Recv(set->incoming + trip * set->size, (int)set->size, MPI_BYTE, pair->peer, DATA_TAG,
             MPI_COMM_WORLD, &set->statuses[trip]);
}

static void synchronise(const lb_round_trips *pair)
{
    if (pair->synchronised)
        MPI_Barrier(pair->participants);
}

static void initiate(const lb_round_trips *pair, batch *set)
{
    MPI_Recv(NULL, 0, MPI_BYTE, pair->peer, HANDSHAKE_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (size_t trip = 0; trip < set->trips; trip++) {
        synchronise(pair);
        double start = MPI_Wtime();
        send_trip(pair, set, trip);
        receive_trip(pair, set, trip);
        set->times[trip] = MPI_Wtime() - start;
    }
    MPI_Send(NULL, 0, MPI_BYTE, pair->peer, HANDSHAKE_TAG, MPI_COMM_WORLD);
}

/* The two handshakes keep this rank inside MPI from before the first message is sent until its
 * last reply has arrived. */
static void reply(const lb_round_trips *pair, batch *set)
{
    MPI_Send(NULL, 0, MPI_BYTE, pair->peer, HANDSHAKE_TAG, MPI_COMM_WORLD);
    for (size_t trip = 0; trip < set->trips; trip++) {
        synchronise(pair);
        receive_trip(pair, set, trip);
        send_trip(pair, set, trip);
    }
    MPI_Recv(NULL, 0, MPI_BYTE, pair->peer, HANDSHAKE_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void inspect(lb_round_trips *pair, batch *set, size_t trip)
{
    const char *received = set->incoming + trip * set->size;
    int length;
    MPI_Get_count(&set->statuses[trip], MPI_BYTE, &length);
    generate(pair, pair->peer, trip, set->expected, set->size);
    if ((size_t)length == set->size && memcmp(received, set->expected, set->size) == 0)
        return;
    int byte = 0;
    while (byte < length && received[byte] == set->expected[byte])
        byte++;
    snprintf(pair->fault, sizeof pair->fault,
             "message %" PRIu64 " from rank %d to rank %d is wrong from byte %d of %zu",
             pair->trips + trip + 1, pair->peer, lb_job_rank(), byte, set->size);
}

/* No rank makes or checks data while any pair is timed. Gives the slowest pair's seconds. */
static double run_batch(lb_round_trips *pair, batch *set)
{
    prepare(pair, set);
    lb_sleeping_barrier(pair->participants);
    MPI_Barrier(pair->participants); /* sleeping ranks wake at different times */
    (pair->initiates ? initiate : reply)(pair, set);
    lb_sleeping_barrier(pair->participants);

    double seconds = 0;
    for (size_t trip = 0; pair->initiates && trip < set->trips; trip++)
        seconds += set->times[trip];
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, pair->participants);
    for (size_t trip = 0; trip < set->trips && !pair->fault[0]; trip++)
        inspect(pair, set, trip);
    pair->trips += set->trips;
    return seconds;
}

double lb_round_trips_run(lb_round_trips *pair, size_t size, size_t count, double *round_trips)
{
    size_t room = count < batch_room(size) ? count : batch_room(size);
    batch set = {
        .size = size,
        .outgoing = lb_job_allocate(room * size),
        .incoming = lb_job_allocate(room * size),
        .expected = lb_job_allocate(size),
        .statuses = lb_job_allocate(room * sizeof(MPI_Status)),
        .times = lb_job_allocate(room * sizeof(double)),
    };
    double seconds = 0;
    for (size_t done = 0; done < count; done += set.trips) {
        set.trips = count - done < room ? count - done : room;
        seconds += run_batch(pair, &set);
        for (size_t trip = 0; round_trips && trip < set.trips; trip++)
            round_trips[done + trip] = set.times[trip];
    }
    free(set.outgoing);
    free(set.incoming);
    free(set.expected);
    free(set.statuses);
    free(set.times);
    return seconds;
}
