#include "testbed/init/head_ranks.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "mpi-plugin/launch/launcher.h"

bool lb_head_watch_start(lb_head_watch *watch, lb_error *error)
{
    *watch = (lb_head_watch){.changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    return (watch->changes >= 0 && inotify_add_watch(watch->changes, "/dev/shm", IN_CREATE) >= 0) ||
           lb_fail(error, "cannot watch /dev/shm: %s; raise the limits in /proc/sys/fs/inotify",
                   strerror(errno));
}

long long lb_head_watch_segments(lb_head_watch *watch)
{
    alignas(struct inotify_event) char events[4096];
    for (ssize_t size = 0; (size = read(watch->changes, events, sizeof events)) > 0;) {
        const struct inotify_event *event = NULL;
        for (const char *at = events; at < events + size; at += sizeof *event + event->len) {
            event = (const void *)at;
            watch->segments += event->len && lb_launcher_is_rank_segment(event->name);
        }
    }
    return watch->segments;
}
