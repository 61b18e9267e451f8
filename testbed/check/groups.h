/* What `lambdabed check` tests on a running cluster. docs/check.md says what each group asserts.
 *
 * Each kind of network has a file here that defines an lb_network_checks, and a row in the table in
 * groups.c. */
#pragma once

#include "testbed/check/probes.h"
#include "testbed/check/suite.h"

typedef struct {
    /* NULL if it applies to every topology. */
    bool (*applies)(const lb_topology *topology);
    /* Adds one group of cases or several, and leaves the network as it found it. */
    void (*run)(lb_probes *probes, lb_suite *suite);
    bool bypasses_circuits; /* It measures the packet network, which leaves would go around. */
} lb_network_checks;

extern const lb_network_checks lb_packet_checks, lb_ecmp_checks, lb_optical_checks,
    lb_switched_checks, lb_awg_checks;

/* The user's expectations about pairs of hosts. */
extern const lb_network_checks lb_pair_checks;

/* Starts the probes, and runs all that apply. */
void lb_check_networks(const lb_cluster *cluster, lb_suite *suite);
