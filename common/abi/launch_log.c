#include "common/abi/launch_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/job_log.h"

void lb_launch_log_append(const char *path, lb_launch_event event, const char *text)
{
    const char *label = getenv(LB_JOB_LOG_LABEL_VARIABLE);
    char line[2048];
    int size = snprintf(line, sizeof line, "%d\t%.256s\t%d\t%.1024s\n", getpid(),
                        label ? label : "", event, text);
    /* One write to a file opened for appending, so that lines never mix. */
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0 || write(fd, line, (size_t)size) != size)
        fprintf(stderr, "lambdabed: cannot write to %s: %s; the verdict may miss this mpirun\n",
                path, strerror(errno));
    if (fd >= 0)
        close(fd);
}

void lb_launch_log_number(const char *path, lb_launch_event event, long long number)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", number);
    lb_launch_log_append(path, event, text);
}
