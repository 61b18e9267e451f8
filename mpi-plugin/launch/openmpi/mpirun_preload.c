/* Preloaded into mpirun, for two things.
 *
 * It notes the exit status in the launch log, also of an mpirun that fails before it has loaded
 * any plugin.
 *
 * After forking an agent, it and the agent both set the agent's process
 * group, and it prints a warning whenever the agent was quicker. With many hosts on few cores that
 * happens in most launches, and means nothing. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/abi/launch_log.h"

static pid_t mpirun; /* Its children inherit the handler. */

static void note_end(int status, void *log)
{
    if (getpid() == mpirun)
        lb_launch_log_number(log, LB_LAUNCH_ENDED, status & 0xff);
}

__attribute__((constructor)) static void await_end(void)
{
    char *log = getenv(LB_LAUNCH_LOG_VARIABLE);
    mpirun = getpid();
    if (log)
        on_exit(note_end, log);
}

int setpgid(pid_t pid, pid_t pgid)
{
    int outcome = (int)syscall(SYS_setpgid, pid, pgid);
    return outcome < 0 && errno == EACCES && getpgid(pid) == pgid ? 0 : outcome;
}

/* This library is the last of the list, and the ranks are not to inherit it. */
__attribute__((constructor)) static void leave_environment(void)
{
    const char *list = getenv("LD_PRELOAD");
    char *last = list ? strrchr(list, ':') : NULL;
    if (last)
        *last = '\0';
    else
        unsetenv("LD_PRELOAD");
}
