#include "testbed/report/settling.h"

#include <poll.h>
#include <sys/param.h>

#include "testbed/init/protocol.h"

#define MIN_SILENCE LB_MILLISECOND
#define SILENT_LAPS 3                      /* A board sends its last check after two. */
#define CLOSING_TIME (50 * LB_MILLISECOND) /* for frames that queue on slow links */
#define CLOSING_DELAYS 24                  /* two round trips, over six links each way */
#define REPAIR_TIME (2 * LB_SECOND)        /* for TCP's timeouts of up to a second */
#define MAX_STANDSTILL (2 * LB_SECOND)     /* real */
#define LOOK_PAUSE 1                       /* real milliseconds */

static lb_time silence_of(const lb_topology *topology)
{
    const lb_awg *model = &topology->awg.model;
    lb_time lap = topology->awg.node == LB_NO_NODE
                      ? 0
                      : lb_awg_lap(model, topology->host_count, model->frame);
    return MAX(MIN_SILENCE, SILENT_LAPS * lap);
}

static lb_time closing_time_of(const lb_topology *topology)
{
    lb_time delay = 0;
    for (uint32_t directed = 0; directed < 2 * topology->link_count; directed++)
        delay = MAX(delay, lb_directed_link_parameters(topology, directed)->delay);
    return CLOSING_TIME + CLOSING_DELAYS * delay;
}

static bool read_clock(const lb_cluster *cluster, lb_init_clock *clock)
{
    lb_init_reply reply;
    if (!lb_init_call(cluster->socket, &(lb_init_request){.operation = LB_INIT_CLOCK}, &reply, NULL,
                      &(lb_error){0}))
        return false;
    *clock = reply.clock;
    return true;
}

bool lb_await_silent_links(const lb_cluster *cluster)
{
    lb_init_clock clock;
    if (!read_clock(cluster, &clock))
        return false;
    lb_time began = clock.now;
    lb_time silence = silence_of(cluster->topology);
    lb_time closing_time = closing_time_of(cluster->topology) + 2 * silence;
    lb_time real_began = lb_now();
    bool has_lost = false;
    while (clock.now - MAX(began, clock.busy_until) < silence) {
        has_lost |= clock.busy_until > clock.now && clock.busy_until != LB_NEVER;
        lb_time longest = closing_time + (has_lost ? REPAIR_TIME : 0);
        lb_time real_longest =
            MAX_STANDSTILL + (lb_time)((double)longest * lb_cluster_dilation(cluster));
        poll(NULL, 0, LOOK_PAUSE);
        if (clock.now - began > longest || lb_now() - real_began > real_longest ||
            !read_clock(cluster, &clock))
            return false;
    }
    return true;
}
