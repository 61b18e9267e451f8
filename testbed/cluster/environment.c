#include "testbed/cluster/environment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "clock/page.h"
#include "common/abi/job_log.h"
#include "common/abi/launch_log.h"
#include "common/abi/profile.h"
#include "common/abi/routes.h"
#include "common/abi/state_folder.h"
#include "common/ipc/stall_report.h"
#include "common/process.h"
#include "common/variables.h"
#include "mpi-plugin/launch/launcher.h"

#define MAX_OPEN_FILES 65536

/* With these, a launcher takes itself for a part of a batch job or of another MPI job. */
static const char *const variables_of_a_job[] = {
    "SLURM_@(JOBID|NODELIST|STEP_ID)=*",
    "PBS_@(ENVIRONMENT|NODEFILE)=*",
    "PE_HOSTFILE=*",
    "LSB_JOBID=*",
    "LOADL_STEP_ID=*",
    "FLUX_JOB_ID=*",
    "JSM_JSRUN_PORT=*",
    "LAMBDABED_@(JOB|SLOTS|HOLD)=*",
    "PMI_*",
    "PMIX_!(MCA_*)",
    NULL,
};

/* For each host, mpirun closes every possible descriptor, and a container may allow a billion. */
static void bound_open_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur > MAX_OPEN_FILES) {
        files.rlim_cur = MAX_OPEN_FILES;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* Spinning would be charged as work, while a sleeping thread is woken at once and for free. */
static void configure_openmp(void)
{
    setenv("GOMP_SPINCOUNT", "0", true);
    setenv("KMP_BLOCKTIME", "0", true);
    setenv("KMP_LOCK_KIND", "futex", true);
    setenv("KMP_TOPOLOGY_METHOD", "flat", true); /* A host's slots are not the machine's cores. */
}

/* UCX and libfabric would use the management network or shared memory. The user's settings win. */
static void keep_libraries_on_the_tree(void)
{
    setenv("UCX_NET_DEVICES", "eth0", false);
    setenv("UCX_TLS", "tcp,self", false);
    /* TCP needs no hooks on memory. UCX installs them in each rank, even one that does not use it,
     * with loops that wait for time to pass and take half a real second on the clock. */
    setenv("UCX_MEM_EVENTS", "no", false);
    setenv("FI_PROVIDER", "tcp", false);
    setenv("FI_TCP_IFACE", "eth0", false);
}

static void name_state_files(const char *cluster)
{
    lb_state_root_export();
    setenv(LB_CLUSTER_VARIABLE, cluster, true);
    setenv(LB_CONTROL_VARIABLE, lb_state_path(cluster, LB_STATE_CONTROL_SOCKET).text, true);
    setenv(LB_JOB_LOG_VARIABLE, lb_state_path(cluster, LB_STATE_JOB_LOG).text, true);
    setenv(LB_LAUNCH_LOG_VARIABLE, lb_state_path(cluster, LB_STATE_LAUNCH_LOG).text, true);
    setenv(LB_WAITS_VARIABLE, lb_state_path(cluster, LB_STATE_WAITS).text, true);
    lb_path boards = lb_state_path(cluster, LB_STATE_BOARDS);
    unsetenv(LB_BOARDS_VARIABLE);
    if (access(boards.text, F_OK) == 0)
        setenv(LB_BOARDS_VARIABLE, boards.text, true);
    lb_path profile = lb_state_path(cluster, LB_STATE_PROFILE);
    if (access(profile.text, F_OK) == 0)
        lb_variable_prepend(LB_PROFILE_VARIABLE, profile.text, ':', "");
    lb_variable_prepend("PYTHONPATH", lb_state_path(cluster, LB_STATE_PYTHON).text, ':', "");
    lb_variable_prepend("PATH", lb_state_path(cluster, LB_STATE_BIN).text, ':', LB_SYSTEM_PATH);
}

void lb_enter_clock(const char *cluster)
{
    lb_path library = lb_state_path(cluster, LB_CLOCK_LIBRARY);
    const char *preloaded = getenv("LD_PRELOAD");
    if (!preloaded || !strstr(preloaded, library.text))
        lb_variable_prepend("LD_PRELOAD", library.text, ':', "");
    setenv(LB_CLOCK_VARIABLE, lb_state_path(cluster, LB_STATE_CLOCK_SOCKET).text, true);
    configure_openmp();
}

void lb_enter_environment(const char *cluster, lb_user user)
{
    lb_enter_clock(cluster);
    bound_open_files();
    lb_variables_remove(variables_of_a_job);
    lb_user_set_variables(user, lb_state_path(cluster, LB_STATE_HOME).text);
    keep_libraries_on_the_tree();
    name_state_files(cluster);
    lb_launcher_in_use()->set_environment(cluster, user);
}
