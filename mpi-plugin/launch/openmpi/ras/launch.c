#include "mpi-plugin/launch/openmpi/ras/launch.h"

#include <stdlib.h>

#include "common/abi/launch_log.h"
#include "common/log.h"
#include "common/memory.h"
#include "mpi-plugin/launch/openmpi/ras/control_traffic.h"

static char *log_path; /* a copy, since Open MPI frees its parameters before the end */

lb_topology *lb_ras_begin(const lb_ras_settings *settings, lb_error *error)
{
    log_path = lb_strdup(settings->log);
    lb_launch_log_append(log_path, LB_LAUNCH_BEGAN, "");
    if (settings->topology && settings->host_file && getenv(LB_LAUNCH_LOG_VARIABLE))
        return lb_topology_load(settings->topology, error);
    lb_bad_input(error, "the cluster's variables are missing, so the ranks would all run beside "
                        "mpirun and use no emulated link; start it with the environment that "
                        "lambdabed gives, and not through `env -i`");
    return NULL;
}

void lb_ras_refuse(const lb_error *why)
{
    lb_log("%s", why->text);
    lb_launch_log_append(log_path, LB_LAUNCH_REFUSED, why->text);
}

bool lb_ras_fail_without_hosts(const char *parameter, lb_error *error)
{
    return lb_bad_input(error,
                        "with no default host file, the ranks would all run beside mpirun; "
                        "leave %s unset, or add --host",
                        parameter);
}

void lb_ras_report_slots(const lb_host_rules *rules)
{
    if (rules->lowered)
        lb_log("hosts keep the topology's `slots` of %u, although more were asked for; for more, "
               "raise that or add --oversubscribe",
               rules->topology->slots);
}

void lb_ras_end(int exit_status)
{
    if (!log_path)
        return;
    long long packets = lb_control_packets_finish();
    if (packets > 0)
        lb_launch_log_number(log_path, LB_LAUNCH_CONTROL_PACKETS, packets);
    lb_launch_log_number(log_path, LB_LAUNCH_ENDED, exit_status & 0xff);
    free(log_path);
    log_path = NULL;
}
