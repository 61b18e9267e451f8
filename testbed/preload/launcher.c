/* Preloaded into mpirun. After forking an agent, it and the agent both set the agent's process
 * group, and it prints a warning whenever the agent was quicker. With many hosts on few cores that
 * happens in most launches, and means nothing. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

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
