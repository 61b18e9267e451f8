/* Measurements by datagrams. A host gets each at the instant of its arrival, and no TCP stands
 * between the link and the result, so a few are enough. Times are emulated seconds. */
#pragma once

#include "testbed/check/probes.h"
#include "testbed/check/suite.h"

#define LB_DATAGRAM_HEADERS 42
#define LB_MIN_FRAME 64

typedef struct {
    double sent, arrived;
} lb_packet_times;

typedef struct {
    lb_probe_route route;
    uint32_t count;
    double first, period;
    lb_packet_times *arrivals; /* of those that arrived */
    size_t arrival_count;
} lb_packet_train;

typedef struct lb_measurement {
    char name[96];
    uint32_t frame; /* bytes of each datagram on the wire */
    lb_packet_train *trains;
    size_t count;
    uint32_t directed_link; /* whose rate is on trial */
    double seconds; /* by which all should have arrived */
    void (*evaluate)(const lb_topology *topology, const struct lb_measurement *measurement, lb_suite *suite);
} lb_measurement;

typedef struct {
    lb_measurement *items;
    size_t count;
} lb_measurements;

void lb_measurement_add_train(lb_measurement *measurement, lb_packet_train trains);
void lb_measurements_add(lb_measurements *measurements, lb_measurement measurement);

/* A full frame, unless a link of this rate would be long in sending it. */
uint32_t lb_measurement_frame(const lb_topology *topology, double rate);

/* Makes them, side by side where they share no way, has each judged, and frees them. */
void lb_measurements_run(lb_probes *probes, lb_measurements *measurements, lb_suite *suite);
