#include "testbed/check/groups.h"

#include "common/memory.h"

static const lb_network_checks *const table[] = {
    &lb_packet_checks,
    &lb_optical_checks,
    &lb_awg_checks,
    &lb_pair_checks,
};

void lb_check_networks(const lb_cluster *cluster, lb_suite *suite)
{
    lb_probes probes;
    lb_error error;
    bool started = lb_probes_start(&probes, cluster, &error);
    if (!started)
        lb_suite_add(suite, LB_FAILED, "probes", "one on every host", "%s", error.text);
    for (size_t i = 0; i < LB_COUNT(table) && started; i++)
        if (!table[i]->applies || table[i]->applies(cluster->topology))
            table[i]->run(&probes, suite);
    lb_probes_stop(&probes);
}
