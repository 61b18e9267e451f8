#include "runtime/dilation/cores.h"

#include <sys/param.h>

static lb_time append(_Atomic lb_time *timeline, lb_time ready, lb_time work)
{
    lb_time free = *timeline;
    while (!atomic_compare_exchange_weak(timeline, &free, MAX(free, ready) + work))
        continue;
    return MAX(free, ready) + work;
}

/* Of the cores that are free in time, the one that was in use last: that leaves the others' idle
 * past to threads that are further behind. */
static lb_core *best_core(lb_core *cores, size_t count, lb_time ready)
{
    lb_core *best = cores;
    for (lb_core *core = cores + 1; core < cores + count; core++) {
        lb_time free = core->free;
        lb_time best_free = best->free;
        if (best_free <= ready ? free <= ready && free > best_free : free < best_free)
            best = core;
    }
    return best;
}

lb_time lb_cores_book(lb_core *cores, size_t count, lb_time ready, lb_time work, bool brief)
{
    lb_core *core = best_core(cores, count, ready);
    if (!brief)
        return append(&core->free, ready, work);
    lb_time end = append(&core->brief_free, ready, work);
    append(&core->free, end - work, work);
    return end;
}

void lb_cores_preempt(lb_core *cores, size_t count, lb_time now)
{
    for (lb_core *core = cores; core < cores + count; core++) {
        core->free = MIN(core->free, now);
        core->brief_free = MIN(core->brief_free, now);
    }
}
