/* Measurements with trains of datagrams. A host gets each datagram at the instant of its arrival,
 * and no TCP stands between the link and the result, so a few are enough. Times are emulated
 * seconds since the round began.
 *
 * Measurements run in rounds. No two in one round share a directed link. */
#pragma once

#include "testbed/check/probes.h"
#include "testbed/check/suite.h"

#define LB_DATAGRAM_HEADERS 42 /* bytes of Ethernet, IP and UDP */
#define LB_MIN_FRAME 64

typedef struct {
    double sent, arrived;
} lb_packet_times;

/* Datagrams on one route, at even intervals. */
typedef struct {
    lb_probe_route route;
    uint32_t count;
    double first, period;
    lb_packet_times *arrivals; /* of those that were not lost */
    size_t arrival_count;
} lb_packet_train;

typedef struct lb_measurement {
    char name[96];
    uint32_t frame;          /* bytes of each datagram, with its headers */
    lb_packet_train *trains; /* NULL once it has run */
    size_t count;
    uint32_t directed_link; /* in a measurement of a rate, the one that is measured */
    double seconds;         /* by which all should have arrived */
    /* Adds its case to the suite. */
    void (*evaluate)(const lb_topology *topology, const struct lb_measurement *measurement,
                     lb_suite *suite);
} lb_measurement;

typedef struct {
    lb_measurement *items;
    size_t count;
} lb_measurements;

void lb_measurement_add_train(lb_measurement *measurement, lb_packet_train train);
void lb_measurements_add(lb_measurements *measurements, lb_measurement measurement);

/* The size of a full frame, or less if a link of this rate would take long to send that. */
uint32_t lb_measurement_frame(const lb_topology *topology, double rate);

/* Runs them, evaluates each, and frees them. */
void lb_measurements_run(lb_probes *probes, lb_measurements *measurements, lb_suite *suite);

/* Adds a measurement of one route, or a skipped case that says why there can be none. */
typedef void lb_measurement_planner(const lb_topology *topology, const char *name,
                                    const lb_probe_route *route, lb_measurements *measurements,
                                    lb_suite *suite);
