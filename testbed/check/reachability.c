/* Reachability. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/check/groups.h"

#define ALL_PAIRS 16 /* hosts at most */
#define FRAMES 24
#define LONGEST 0.2 /* seconds of sending, on a slow way */

/* In a round, every host sends to the one so many further on. */
static bool make_round(const lb_probes *probes, uint32_t shift, bool direct, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    uint32_t hosts = topology->host_count;
    lb_flow_test *flows = lb_calloc(hosts, sizeof *flows);
    size_t count = 0;
    for (uint32_t host = 0; host < hosts; host++) {
        lb_flow_test *flow = &flows[count];
        flow->course =
            (direct ? lb_course_direct : lb_course_between)(topology, host, (host + shift) % hosts);
        double most = lb_way_cost_of(topology, &flow->course.way).rate / 8 * LONGEST;
        flow->bytes = (uint64_t)MAX(MIN(most, FRAMES * topology->mtu), 2 * topology->mtu);
        count += flow->course.way.count > 0;
    }
    lb_probes_transfer(probes, flows, count);
    size_t before = suite->failures;
    for (const lb_flow_test *flow = flows; flow < flows + count; flow++)
        lb_suite_note(
            suite, lb_outcome_of(!flow->error[0]),
            lb_path_of("h%u to h%u%s", flow->course.from, flow->course.to, direct ? ", direct" : "")
                .text,
            lb_path_of("%llu bytes over TCP, intact", (unsigned long long)flow->bytes).text, "%s",
            flow->error[0] ? flow->error : "all arrived");
    free(flows);
    return suite->failures == before;
}

/* It ends with the first round that fails, as each of those has to wait for its silence. */
bool lb_check_reachability(const lb_probes *probes, lb_suite *suite)
{
    uint32_t count = probes->topology->host_count;
    bool has_direct = probes->topology->is_tree && probes->topology->routing.link_count > 0;
    lb_suite_group(suite, "reachability");
    for (uint32_t shift = 1; shift < count; shift = count <= ALL_PAIRS ? shift + 1 : 2 * shift)
        if (!make_round(probes, shift, false, suite) ||
            (has_direct && !make_round(probes, shift, true, suite)))
            return false;
    return true;
}
