#include "common/abi/link_log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int lb_link_log_open(const char *path, lb_error *error)
{
    int log = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        lb_fail(error, "cannot open %s: %s", path, strerror(errno));
    return log;
}

bool lb_link_log_append(int log, lb_link_log_entry entry)
{
    return write(log, &entry, sizeof entry) == sizeof entry;
}

bool lb_link_log_read(int log, size_t index, lb_link_log_entry *entry)
{
    return pread(log, entry, sizeof *entry, (off_t)(index * sizeof *entry)) == sizeof *entry;
}
