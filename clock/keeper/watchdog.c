#include "clock/keeper/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock/control.h"
#include "clock/keeper/processors.h"
#include "common/memory.h"

/* All times here are real. */
#define TICK (200 * LB_MICROSECOND)
/* A signal disturbs, so the pause between them grows to this part of the run so far. */
#define SIGNALS_A_RUN 16
#define MAX_SIGNAL_PAUSE (4 * LB_MILLISECOND)
#define LAUNCH_PAUSE (50 * LB_MILLISECOND) /* between signals and looks, while work is free */
#define LOOK_PAUSE (4 * LB_MILLISECOND)
#define STOPPED_LOOK_PAUSE (20 * LB_MILLISECOND)
#define UNRESPONSIVE_AFTER LB_SECOND

struct lb_watchdog {
    int doorbell;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    LIST_HEAD(, lb_watched) watched;
    bool has_had_turns; /* since the last tick */
    bool sleeps_long;
    lb_processors processors;
};

typedef struct {
    char text[4096];
} proc_file;

static proc_file read_proc_file(const lb_watched *one, const char *file)
{
    proc_file found;
    snprintf(found.text, sizeof found.text, "/proc/%d/task/%d/%s", one->process, one->thread, file);
    int fd = open(found.text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, found.text, sizeof found.text - 1);
    if (fd >= 0)
        close(fd);
    found.text[MAX(size, 0)] = '\0';
    return found;
}

/* The letter that ps shows, or 0. */
static char state_of(const lb_watched *one)
{
    proc_file stat = read_proc_file(one, "stat");
    const char *name_end = strrchr(stat.text, ')');
    return (char)(name_end && name_end[1] ? name_end[2] : 0);
}

/* All its threads sleep on until one of them has had a processor to take the signal. */
static bool is_about_to_stop(const lb_watched *one)
{
    proc_file status = read_proc_file(one, "status");
    const char *pending = strstr(status.text, "\nShdPnd:");
    return pending && strtoull(pending + strlen("\nShdPnd:"), NULL, 16) >> (SIGSTOP - 1) & 1;
}

static bool has_continued(const lb_watched *one, lb_real_time now)
{
    char state = state_of(one);
    if (state == 'S' || (state == 'R' && lb_real_between(one->since, now) > UNRESPONSIVE_AFTER))
        return !is_about_to_stop(one) && state_of(one) == state;
    return state == 't';
}

/* A program's clock library sleeps at its start, until the timekeeper has answered it. */
static bool keeper_owes_answers(void)
{
    return poll(&(struct pollfd){LB_KEEPER_LISTENER_FD, POLLIN, 0}, 1, 0) > 0;
}

/* `unseen` is the time since the last look. */
static lb_sighting look_at(lb_watched *one, lb_real_time now, lb_time unseen)
{
    if (one->reason == LB_WATCHED_STOPPED)
        return has_continued(one, now) ? LB_SEEN_CONTINUED : LB_SEEN_NOTHING;
    char state = state_of(one);
    one->is_traced |= state == 't';
    if (state == 'T' || state == 't')
        return LB_SEEN_STOPPED;
    /* Silence alone proves nothing, since the thread or the watchdog may have been starved. */
    if (state == 'S' && one->part->slots[one->slot].state == LB_SLOT_STATE_RUNNING &&
        !keeper_owes_answers())
        one->slept += MIN(unseen, LAUNCH_PAUSE);
    return one->slept > UNRESPONSIVE_AFTER ? LB_SEEN_UNRESPONSIVE : LB_SEEN_NOTHING;
}

static void check_thread(lb_watchdog *watchdog, lb_watched *one, lb_real_time now)
{
    lb_time look_pause = one->reason == LB_WATCHED_RUNNING ? LOOK_PAUSE : STOPPED_LOOK_PAUSE;
    if (!lb_real_is_set(one->since)) {
        one->since = now;
        one->next_signal = lb_real_after(now, TICK / 2);
    }
    if (one->reason == LB_WATCHED_RUNNING && one->part->slots[one->slot].is_launching &&
        lb_real_between(one->next_signal, now) < LAUNCH_PAUSE)
        return;
    if (!lb_real_is_set(one->next_look))
        one->next_look = lb_real_after(now, look_pause);
    if (lb_real_has_come(one->next_look, now)) {
        lb_sighting seen = look_at(one, now, look_pause + lb_real_between(one->next_look, now));
        one->next_look = lb_real_after(now, look_pause);
        one->seen = seen;
        if (seen != LB_SEEN_NOTHING) {
            lb_part_call_attention(one->part, one->slot);
            eventfd_write(watchdog->doorbell, 1);
        }
    }
    if (one->reason == LB_WATCHED_RUNNING && lb_real_has_come(one->next_signal, now)) {
        one->next_signal = lb_real_after(
            now, MIN(lb_real_between(one->since, now) / SIGNALS_A_RUN, MAX_SIGNAL_PAUSE));
        /* A debugger would find a new signal at each step, and never get on. */
        if (!one->is_traced || state_of(one) != 't')
            tgkill(one->process, one->thread, LB_CHECKPOINT_SIGNAL);
    }
}

/* Returns with the lock held, when it is time for the next tick. */
static void pause_after_tick(lb_watchdog *watchdog, bool any_runs)
{
    if (any_runs || watchdog->has_had_turns) {
        watchdog->has_had_turns = false;
        pthread_mutex_unlock(&watchdog->lock);
        lb_processors_review_home(&watchdog->processors, lb_real_now());
        nanosleep(&(struct timespec){.tv_nsec = TICK}, NULL);
        pthread_mutex_lock(&watchdog->lock);
        return;
    }
    struct timespec until =
        lb_timespec_of(lb_real_now().nanoseconds +
                       (LIST_EMPTY(&watchdog->watched) ? 3600 * LB_SECOND : STOPPED_LOOK_PAUSE));
    watchdog->sleeps_long = true;
    pthread_cond_clockwait(&watchdog->has_work, &watchdog->lock, CLOCK_MONOTONIC, &until);
    watchdog->sleeps_long = false;
}

/* Linux 6.12 and later then let the thread interrupt one that computes. Others ignore it. */
static void ask_for_short_slices(void)
{
    struct { /* the kernel's sched_attr, which the C library lacks */
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes = {sizeof attributes, SCHED_OTHER, .nice = nice(0), .slice = TICK / 2};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run(void *context)
{
    lb_watchdog *watchdog = context;
    prctl(PR_SET_TIMERSLACK, 1000);
    ask_for_short_slices();
    pthread_mutex_lock(&watchdog->lock);
    for (;;) {
        lb_real_time now = lb_real_now();
        lb_load_survey survey = {.vacant = watchdog->processors.all};
        bool any_runs = false;
        lb_watched *one = NULL;
        LIST_FOREACH (one, &watchdog->watched, next) {
            check_thread(watchdog, one, now);
            any_runs |= one->reason == LB_WATCHED_RUNNING;
            if (one->reason == LB_WATCHED_RUNNING)
                lb_load_survey_add(&survey, &watchdog->processors, &one->part->slots[one->slot],
                                   one->process, one->thread);
        }
        lb_load_survey_balance(&survey, &watchdog->processors, watchdog->has_had_turns);
        pause_after_tick(watchdog, any_runs);
    }
    return NULL;
}

void lb_watchdog_watch(lb_watchdog *watchdog, lb_watched *watched, lb_watch_reason reason,
                       bool begins)
{
    pthread_mutex_lock(&watchdog->lock);
    if (watched->reason != LB_UNWATCHED)
        LIST_REMOVE(watched, next);
    if (reason != LB_UNWATCHED)
        LIST_INSERT_HEAD(&watchdog->watched, watched, next);
    if (begins || reason != watched->reason)
        watched->since = (lb_real_time){0};
    watched->next_look = (lb_real_time){0};
    watched->slept = 0;
    watched->reason = reason;
    watched->seen = LB_SEEN_NOTHING;
    watchdog->has_had_turns |= begins;
    bool wakes = watchdog->sleeps_long && reason != LB_UNWATCHED;
    watchdog->sleeps_long &= !wakes;
    pthread_mutex_unlock(&watchdog->lock);
    if (wakes)
        pthread_cond_signal(&watchdog->has_work);
}

lb_watchdog *lb_watchdog_start(lb_clock_page *page, int doorbell)
{
    lb_watchdog *watchdog = lb_malloc(sizeof *watchdog);
    *watchdog = (lb_watchdog){.doorbell = doorbell,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .has_work = PTHREAD_COND_INITIALIZER};
    watchdog->processors = lb_processors_find(page);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, watchdog) != 0)
        return NULL;
    lb_processors_choose_home(&watchdog->processors);
    return watchdog;
}
