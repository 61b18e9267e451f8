/* Hydra's mpiexec has this library too, as it hands its environment on to the ranks. There it notes
 * the job's beginning and its exit status in the launch log. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/launch_log.h"
#include "common/abi/mpich_job.h"

static pid_t mpiexec; /* Its children inherit the handler. */

static void log_exit_status(int status, void *log)
{
    if (getpid() == mpiexec)
        lb_launch_log_number(log, LB_LAUNCH_ENDED, status & 0xff);
}

__attribute__((constructor)) static void log_beginning(void)
{
    char *log = getenv(LB_LAUNCH_LOG_VARIABLE);
    if (!log || strcmp(program_invocation_short_name, LB_HYDRA) != 0)
        return;
    mpiexec = getpid();
    lb_launch_log_append(log, LB_LAUNCH_BEGAN, "");
    on_exit(log_exit_status, log);
}
