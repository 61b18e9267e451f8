/* Preloaded into mpirun, for two things.
 *
 * It notes the exit status in the launch log, also of an mpirun that fails before it has loaded
 * any plugin.
 *
 * It also silences a false warning. After mpirun has forked an agent, both set the agent's process
 * group, and mpirun warns if the agent has already executed its program. With many hosts on few
 * cores that happens in most launches. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/abi/launch_log.h"

static pid_t mpirun; /* Its children inherit the handler. */

static void log_exit_status(int status, void *log)
{
    if (getpid() == mpirun)
        lb_launch_log_number(log, LB_LAUNCH_ENDED, status & 0xff);
}

__attribute__((constructor)) static void register_exit_handler(void)
{
    char *log = getenv(LB_LAUNCH_LOG_VARIABLE);
    mpirun = getpid();
    if (log)
        on_exit(log_exit_status, log);
}

int setpgid(pid_t pid, pid_t pgid)
{
    int outcome = (int)syscall(SYS_setpgid, pid, pgid);
    return outcome < 0 && errno == EACCES && getpgid(pid) == pgid ? 0 : outcome;
}

/* This library is the last of the list, and the ranks are not to inherit it. */
__attribute__((constructor)) static void remove_from_preload_list(void)
{
    const char *list = getenv("LD_PRELOAD");
    char *last = list ? strrchr(list, ':') : NULL;
    if (last)
        *last = '\0';
    else
        unsetenv("LD_PRELOAD");
}
