/* The packet network: every host reaches the others over TCP, and its links have their delays and
 * rates. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/text.h"
#include "testbed/check/delays.h"
#include "testbed/check/groups.h"
#include "testbed/check/rates.h"

#define MAX_HOSTS_FOR_ALL_PAIRS 16
#define FRAMES 24
#define MAX_SECONDS 0.2 /* seconds of sending, on a slow route */

/* Every host sends to the one whose number is `shift` higher. */
static bool check_round(const lb_probes *probes, uint32_t shift, bool direct, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    uint32_t hosts = topology->host_count;
    lb_tcp_transfer *transfers = lb_calloc(hosts, sizeof *transfers);
    size_t count = 0;
    for (uint32_t host = 0; host < hosts; host++) {
        lb_tcp_transfer *transfer = &transfers[count];
        transfer->route = (direct ? lb_probe_route_direct
                                  : lb_probe_route_between)(topology, host, (host + shift) % hosts);
        double max = lb_route_cost_of(topology, &transfer->route.hops).rate / 8 * MAX_SECONDS;
        transfer->bytes = (uint64_t)MAX(MIN(max, FRAMES * topology->mtu), 2 * topology->mtu);
        count += transfer->route.hops.count > 0;
    }
    lb_probes_transfer(probes, transfers, count);
    size_t before = suite->failures;
    for (const lb_tcp_transfer *transfer = transfers; transfer < transfers + count; transfer++)
        lb_suite_add(
            suite, lb_passed_if(!transfer->result.error[0]),
            lb_sprintf("h%u to h%u%s", transfer->route.from, transfer->route.to,
                       direct ? ", direct" : "")
                .text,
            lb_sprintf("%llu bytes over TCP, intact", (unsigned long long)transfer->bytes).text,
            "%s", transfer->result.error[0] ? transfer->result.error : "all arrived");
    free(transfers);
    return suite->failures == before;
}

/* It stops after the first round that fails, since each such round has to wait for a timeout. */
static bool check_reachability(const lb_probes *probes, lb_suite *suite)
{
    uint32_t count = probes->topology->host_count;
    bool has_direct = lb_has_direct_network(probes->topology);
    lb_suite_group(suite, "reachability");
    for (uint32_t shift = 1; shift < count;
         shift = count <= MAX_HOSTS_FOR_ALL_PAIRS ? shift + 1 : 2 * shift)
        if (!check_round(probes, shift, false, suite) ||
            (has_direct && !check_round(probes, shift, true, suite)))
            return false;
    return true;
}

static void run(lb_probes *probes, lb_suite *suite)
{
    if (!check_reachability(probes, suite))
        return;
    lb_check_delays(probes, suite);
    lb_check_rates(probes, suite);
}

const lb_network_checks lb_packet_checks = {.run = run, .bypasses_circuits = true};
