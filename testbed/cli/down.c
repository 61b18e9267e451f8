/* `lambdabed down`: writes the report that `up` asked for, and stops the cluster. */
#include "common/process.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/search.h"
#include "testbed/report/report.h"

static bool down(const lb_arguments *arguments, int *status, lb_error *error)
{
    lb_cluster cluster;
    bool absent = false;
    if (!lb_cluster_connect(&cluster, arguments->options[LB_OPTION_NAME], &absent, error)) {
        lb_user user;
        if (lb_user_calling(&user, &(lb_error){0}))
            lb_search_clean(user, cluster.name);
        if (absent)
            lb_error_print(error);
        return absent;
    }
    if (!lb_cluster_check_owner(&cluster, "take it down", error)) {
        lb_cluster_close(&cluster);
        return false;
    }
    if (!lb_report_write_final(&cluster, error)) {
        lb_error_print(error);
        *status = LB_EXIT_FAILURE;
    }
    bool gone = lb_cluster_stop(&cluster, error);
    lb_cluster_close(&cluster);
    return gone;
}

const lb_verb lb_verb_down = {
    .name = "down",
    .usage = "[OPTIONS]",
    .summary = "Take a cluster down, with all that runs in it",
    .example = "lambdabed down --name lab",
    .options = LB_TAKES(NAME),
    .act = down,
};
