#include "controller/packet/failover.h"

#include <errno.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/abi/link_log.h"
#include "common/descriptors.h"
#include "common/ipc/loop.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "controller/packet/kernels.h"
#include "topologies/model/routing.h"

struct lb_failover {
    lb_failover_settings settings;
    int log, changes;
    size_t detected; /* entries of the log */
    bool *down;      /* by link, after those */
    lb_kernels kernels;
    struct event *logged, *timer;
};

/* Takes in the changes that are due, and returns when the next one will be. */
static lb_time detect(lb_failover *self, lb_time now, bool *changed)
{
    const lb_topology *topology = self->settings.topology;
    for (lb_link_log_entry entry; lb_link_log_read(self->log, self->detected, &entry);
         self->detected++) {
        if (!lb_routing_covers(topology, entry.link))
            continue;
        if (entry.at + topology->detection > now)
            return entry.at + topology->detection;
        lb_info("the routes now %s link %s", entry.down ? "avoid" : "use",
                topology->links[entry.link].name);
        self->down[entry.link] = entry.down;
        *changed = true;
    }
    return LB_NEVER;
}

static void follow_log(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_failover *self = context;
    for (char notices[4096]; read(self->changes, notices, sizeof notices) > 0;)
        continue;
    bool changed = false;
    lb_timer_set(self->timer, detect(self, lb_now(), &changed));
    if (!changed)
        return;
    lb_routing_avoid(self->settings.topology, self->down);
    lb_error error;
    if (!lb_kernels_follow(&self->kernels, self->settings.topology, &error))
        lb_give_up(&error);
    self->settings.rerouted(self->settings.context);
}

static bool watch_log(lb_failover *self, struct event_base *base, lb_error *error)
{
    const char *path = self->settings.link_log;
    if ((self->log = lb_link_log_open(path, error)) < 0 ||
        !(self->timer = lb_exact_timer_new(base, follow_log, self, error)))
        return false;
    self->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (self->changes < 0 || inotify_add_watch(self->changes, path, IN_MODIFY) < 0)
        return lb_fail(error, "cannot watch %s: %s; raise the limits in /proc/sys/fs/inotify", path,
                       strerror(errno));
    self->logged = event_new(base, self->changes, EV_READ | EV_PERSIST, follow_log, self);
    event_add(self->logged, NULL);
    follow_log(-1, 0, self);
    return true;
}

lb_failover *lb_failover_new(struct event_base *base, lb_failover_settings settings,
                             lb_error *error)
{
    const lb_topology *topology = settings.topology;
    lb_failover *self = lb_malloc(sizeof *self);
    *self = (lb_failover){.settings = settings,
                          .log = -1,
                          .changes = -1,
                          .down = lb_calloc(topology->link_count, sizeof(bool)),
                          .kernels = {.namespaces = settings.namespaces}};
    if (!settings.link_log || topology->detection == LB_NEVER ||
        topology->routing.link_count == 0 || watch_log(self, base, error))
        return self;
    lb_failover_free(self);
    return NULL;
}

void lb_failover_free(lb_failover *failover)
{
    if (!failover)
        return;
    if (failover->logged)
        event_free(failover->logged);
    lb_exact_timer_free(failover->timer);
    lb_close(&failover->log);
    lb_close(&failover->changes);
    lb_kernels_clear(&failover->kernels);
    free(failover->down);
    free(failover);
}
