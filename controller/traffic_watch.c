#include "controller/traffic_watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/ipc/loop.h"
#include "common/memory.h"

#define MIN_BYTES 1024 /* of one pair in one period; fewer are left out */
#define MIN_SILENCE LB_SECOND
#define SILENT_PERIODS 20

struct lb_traffic_watch {
    const lb_topology *topology;
    const uint64_t *bytes;
    lb_time period;
    lb_traffic_observer observer;
    struct event *bell, *timer;
    bool is_watching; /* Otherwise the timer waits for a long silence. */
    uint64_t seen[];
};

static size_t size_of_counts(const lb_topology *topology)
{
    return (size_t)topology->host_count * topology->host_count * sizeof(uint64_t);
}

void lb_traffic_watch_forget(lb_traffic_watch *watch)
{
    memcpy(watch->seen, watch->bytes, size_of_counts(watch->topology));
}

static void begin_period(lb_traffic_watch *watch)
{
    watch->is_watching = true;
    lb_timer_set(watch->timer, lb_now() + watch->period);
}

static void on_bell(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    lb_traffic_watch *watch = context;
    for (char rings[256]; read(fd, rings, sizeof rings) > 0;)
        continue;
    if (!watch->is_watching)
        begin_period(watch);
}

/* Returns whether any byte has gone between leaves. */
static bool report(lb_traffic_watch *watch)
{
    const lb_topology *topology = watch->topology;
    bool crossed = false;
    bool reported = false;
    for (uint32_t pair = 0; pair < topology->host_count * topology->host_count; pair++) {
        lb_host_pair hosts = {pair / topology->host_count, pair % topology->host_count};
        uint64_t bytes = watch->bytes[pair] - watch->seen[pair];
        watch->seen[pair] += bytes;
        crossed |=
            bytes && lb_topology_leaf(topology, hosts.a) != lb_topology_leaf(topology, hosts.b);
        reported |= bytes >= MIN_BYTES;
        if (bytes >= MIN_BYTES)
            watch->observer.sent(watch->observer.context, hosts, bytes);
    }
    if (reported)
        watch->observer.period_over(watch->observer.context);
    return crossed;
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_traffic_watch *watch = context;
    if (!watch->is_watching) {
        watch->observer.fell_silent(watch->observer.context);
    } else if (report(watch)) {
        begin_period(watch);
    } else {
        watch->is_watching = false;
        lb_timer_set(watch->timer, lb_now() + MAX(MIN_SILENCE, SILENT_PERIODS * watch->period));
    }
}

lb_traffic_watch *lb_traffic_watch_new(struct event_base *base, const lb_topology *topology,
                                       const uint64_t *bytes, const char *path, lb_time period,
                                       lb_traffic_observer observer, lb_error *error)
{
    lb_traffic_watch *watch = lb_calloc(1, sizeof *watch + size_of_counts(topology));
    *watch = (lb_traffic_watch){topology, bytes, MAX(period, LB_TRAFFIC_PAUSE), observer,
                                .timer = lb_exact_timer_new(base, on_timer, watch, error)};
    int bell = watch->timer ? lb_counters_open_bell(path, error) : -1;
    if (bell < 0) {
        lb_exact_timer_free(watch->timer);
        free(watch);
        return NULL;
    }
    watch->bell = event_new(base, bell, EV_READ | EV_PERSIST, on_bell, watch);
    event_add(watch->bell, NULL);
    lb_traffic_watch_forget(watch);
    begin_period(watch); /* After a restart, traffic may be under way. */
    return watch;
}

void lb_traffic_watch_free(lb_traffic_watch *watch)
{
    if (!watch)
        return;
    int bell = event_get_fd(watch->bell);
    event_free(watch->bell);
    close(bell);
    lb_exact_timer_free(watch->timer);
    free(watch);
}
