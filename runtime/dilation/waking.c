#include "runtime/dilation/waking.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/dilation/interpose.h"

static LB_THREAD_LOCAL struct {
    lb_time waited;
    long long turns;
} last;

/* The file is opened each time, for programs close descriptors that they do not know. */
lb_time lb_waking_delay(void)
{
    char line[96] = "";
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    syscall(SYS_read, fd, line, sizeof line - 1);
    syscall(SYS_close, fd);
    char *rest = NULL;
    (void)strtoll(line, &rest, 10);
    lb_time waited = strtoll(rest, &rest, 10);
    long long turns = strtoll(rest, NULL, 10);
    lb_time mean = turns > last.turns ? (waited - last.waited) / (turns - last.turns) : 0;
    last.waited = waited;
    last.turns = turns;
    return mean;
}
