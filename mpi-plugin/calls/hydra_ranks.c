#include "mpi-plugin/calls/hydra_ranks.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock/preload/libraries.h"
#include "clock/preload/self.h"
#include "common/abi/launch_log.h"
#include "common/abi/mpich_job.h"
#include "common/process.h"

#define REASON                                                                                     \
    "a rank of Hydra has lost " LB_MPICH_LIBRARY " from LD_PRELOAD; start it with the cluster's "  \
    "mpirun, and add to that variable without replacing it"

static void refuse(void)
{
    const char *log = getenv(LB_LAUNCH_LOG_VARIABLE);
    if (log)
        lb_launch_log_append(log, LB_LAUNCH_REFUSED, REASON);
    fputs("lambdabed: " REASON "\n", stderr);
    _exit(LB_EXIT_OWN_FAILURE);
}

/* PMI_PORT leads a rank to Open MPI's mpirun, which then refuses the job. */
void lb_check_hydra_rank(void)
{
    if (!lb_self.slot || dlsym(RTLD_DEFAULT, LB_MPICH_SYMBOL))
        return;
    if (getenv("PMI_FD"))
        refuse();
    if (!getenv("PMI_PORT") && lb_loaded_mpich())
        lb_virtual_time_functions.note_escape(
            "uses MPICH without Hydra, so it has no job times; start it with mpirun.mpich");
}
