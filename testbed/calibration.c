#include "testbed/calibration.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"
#include "testbed/quota.h"

#define ROUNDS 10
#define FRAMES 1000
/* A frame over a link, with its share of TCP, shaper and switch, costs about this many passes
 * through a local socket. */
#define PASSES_PER_FRAME 4
#define LONE_FRAME 3 /* times as much, where each frame wakes the switch and the receiver */
#define PASSES_PER_HOP                                                                             \
    8                   /* of frames' worth, for a hop of the ring: it wakes a switch and a board */
#define RANKS_OWN 10e-6 /* seconds that a message takes beside the ring's latency */
#define LOAD 0.5        /* that is aimed at; queues for a core grow quickly beyond it */

static bool time_passes(const int ends[2], uint32_t size, double *seconds)
{
    char *frame = lb_calloc(size, 1);
    bool well = true;
    lb_time best = LB_NEVER;
    for (int round = 0; round < ROUNDS && well; round++) {
        lb_time began = lb_now();
        for (int i = 0; i < FRAMES && well; i++)
            well = send(ends[0], frame, size, 0) >= 0 &&
                   poll(&(struct pollfd){.fd = ends[1], .events = POLLIN}, 1, 0) >= 0 &&
                   recv(ends[1], frame, size, 0) >= 0;
        lb_time took = lb_now() - began;
        best = MIN(best, took);
    }
    free(frame);
    *seconds = (double)best / FRAMES / LB_SECOND;
    return well;
}

bool lb_calibrate(uint32_t mtu, lb_machine *machine, lb_error *error)
{
    machine->cores = lb_cores_allowed();
    int ends[2] = {-1, -1};
    double pass = 0;
    bool well =
        (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) == 0 &&
         time_passes(ends, mtu, &pass)) ||
        lb_fail(error, "cannot time this machine: %s; give --dilation a number", strerror(errno));
    close(ends[0]);
    close(ends[1]);
    machine->frame_seconds = PASSES_PER_FRAME * pass;
    return well;
}

/* The boards must pass frames on at the line's rate, and a lone one within the model's latency. */
static double ring_load(const lb_topology *topology, lb_machine machine)
{
    const lb_awg *model = &topology->awg.model;
    if (topology->awg.node == LB_NO_NODE)
        return 0;
    double latency = (double)lb_awg_lap(model, topology->host_count, model->frame) / LB_SECOND;
    double frame_time =
        (double)MAX(lb_awg_line_time(model, model->frame), LB_MICROSECOND) / LB_SECOND;
    double lone = (topology->host_count + 2) * PASSES_PER_HOP / (latency + RANKS_OWN);
    return machine.frame_seconds * MAX(lone, topology->host_count / frame_time);
}

double lb_dilation_for(const lb_topology *topology, lb_machine machine)
{
    double cores_per_rate = machine.frame_seconds / (8.0 * (topology->mtu + LB_ETHERNET_HEADER));
    double tree = 0;
    double fastest = 0;
    for (size_t i = 0; i < topology->link_count && topology->links[i].kind != LB_LINK_AWG; i++) {
        double both_ways = 2 * (double)topology->links[i].wire.rate * cores_per_rate;
        bool optical = topology->links[i].kind == LB_LINK_OPTICAL;
        fastest = MAX(fastest, optical ? both_ways : LONE_FRAME * both_ways);
        tree += optical ? 0 : both_ways;
    }
    double computing = (double)topology->host_count * topology->slots / machine.cores;
    /* One thread does all of a switch's work, on both sides of it. */
    double forwarding = MAX(MAX(tree / machine.cores, 2 * fastest), ring_load(topology, machine));
    return lb_round_dilation(MAX(computing > 1 ? computing : 0, forwarding) / LOAD);
}

double lb_round_dilation(double least)
{
    static const int steps[] = {1, 2, 3, 5};
    for (int scale = 1; scale < LB_MAX_DILATION; scale *= 10)
        for (size_t i = 0; i < LB_COUNT(steps); i++)
            if (scale * steps[i] >= least)
                return scale * steps[i];
    return LB_MAX_DILATION;
}
