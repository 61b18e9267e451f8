/* What the C library says of the machine without asking the kernel by a call of its own. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "clock/preload/machine.h"
#include "clock/preload/self.h"

long original_sysconf(int name) __asm__("__sysconf");

/* Before each daemon that it starts, mpirun closes every descriptor up to this limit. */
static long descriptor_table_size(void)
{
    static const char key[] = "FDSize:";
    char status[1024] = "";
    long fd = lb_syscall(SYS_open, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    lb_syscall(SYS_read, fd, status, sizeof status - 1);
    lb_syscall(SYS_close, fd);
    const char *line = strstr(status, key);
    return line ? strtol(line + strlen(key), NULL, 10) : original_sysconf(_SC_OPEN_MAX);
}

LB_EXPORTED long sysconf(int name)
{
    long cores = lb_self.slot && lb_process.role == LB_ROLE_PROGRAM ? lb_process.page->cores : 0;
    if (cores && name == _SC_NPROCESSORS_ONLN)
        return cores;
    /* Programs size tables by it, for both their threads and the machine's own processors. */
    if (cores && name == _SC_NPROCESSORS_CONF && cores > original_sysconf(name))
        return cores;
    if (lb_process.starts_ranks && name == _SC_OPEN_MAX)
        return descriptor_table_size();
    return original_sysconf(name);
}

LB_EXPORTED int get_nprocs_conf(void)
{
    return (int)sysconf(_SC_NPROCESSORS_CONF);
}

LB_EXPORTED int get_nprocs(void)
{
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}
