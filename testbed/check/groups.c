#include "testbed/check/groups.h"

#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "testbed/cluster/network_status.h"
#include "topologies/model/attachment.h"

static const lb_network_checks *const table[] = {
    &lb_packet_checks,   &lb_ecmp_checks, &lb_optical_checks,
    &lb_switched_checks, &lb_awg_checks,  &lb_pair_checks,
};

/* Where circuits join leaves, the probes' own traffic would change them. */
static void run_held(lb_probes *probes, const lb_network_checks *checks, lb_suite *suite)
{
    if (!lb_attachment_of(probes->topology)->at_leaves) {
        checks->run(probes, suite);
        return;
    }
    lb_error error;
    lb_channel *hold = lb_channel_connect(
        lb_state_path(probes->cluster->name, LB_STATE_CONTROL_SOCKET).text, &error);
    json_t *reply = hold ? lb_channel_call(hold,
                                           json_pack("{ss sb}", "op", "plan-hold", "bypass",
                                                     checks->bypasses_circuits),
                                           LB_NEVER, &error)
                         : NULL;
    if (reply)
        checks->run(probes, suite);
    else
        lb_suite_add(suite, LB_FAILED, "the controller", "that it holds the plan", "%s",
                     error.text);
    json_decref(reply);
    lb_channel_close(hold);
}

void lb_check_networks(const lb_cluster *cluster, lb_suite *suite)
{
    lb_network_status network = lb_network_status_fetch(cluster);
    lb_network_status_adopt_routes(&network, cluster->topology);
    lb_network_status_clear(&network);
    lb_probes probes;
    lb_error error;
    bool started = lb_probes_start(&probes, cluster, &error);
    if (!started)
        lb_suite_add(suite, LB_FAILED, "probes", "one on every host", "%s", error.text);
    for (size_t i = 0; i < LB_COUNT(table) && started; i++)
        if (!table[i]->applies || table[i]->applies(cluster->topology))
            run_held(&probes, table[i], suite);
    lb_probes_stop(&probes);
}
