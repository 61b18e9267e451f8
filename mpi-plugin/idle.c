#include "opal_config.h"

#include "mpi-plugin/idle.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "opal/mca/btl/base/base.h"
#include "opal/runtime/opal_progress.h"

#include "common/dilation.h"
#include "common/memory.h"
#include "mpi-plugin/callers.h"

/* A longer pause between two calls means that the program itself has run. */
#define LONGEST_GAP (20 * LB_MICROSECOND)
#define YIELD_AFTER (20 * LB_MICROSECOND)
#define CALLER_CHECK_PAUSE (500 * LB_MICROSECOND)

/* Shared memory and other threads wake no sleeper, so a nap is a small part of the wait so far. */
#define NAPS_A_WAIT 16
#define LONGEST_NAP (2 * LB_MILLISECOND)

/* A rank that is busy with shared memory is not idle, but Open MPI tells no BTL what the others
 * have done. So their progress functions are called from here, instead of by Open MPI. */
static opal_progress_callback_t adopted[8];
static _Atomic size_t adopted_count;

static _Thread_local struct {
    lb_time since, left, next_check;
} idle;
static void *_Atomic last_thread;

static bool is_adopted(opal_progress_callback_t function)
{
    for (size_t i = 0; i < adopted_count; i++)
        if (adopted[i] == function)
            return true;
    return false;
}

void lb_idle_adopt_other_btls(int (*own)(void))
{
    mca_btl_base_selected_module_t *other = NULL;
    OPAL_LIST_FOREACH (other, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t) {
        opal_progress_callback_t function = other->btl_component->btl_progress;
        if (!function || function == own || adopted_count == LB_COUNT(adopted))
            continue;
        if (opal_progress_unregister(function) == OPAL_SUCCESS && !is_adopted(function)) {
            adopted[adopted_count] = function;
            adopted_count++;
        }
    }
}

void lb_idle_release_other_btls(void)
{
    while (adopted_count > 0)
        opal_progress_register(adopted[--adopted_count]);
}

/* The look at the stack is no work of the emulated host's. */
static bool is_blocking_free_of_charge(void)
{
    static _Thread_local const lb_dilation_functions *dilation;
    static _Thread_local bool sought;
    if (!sought)
        dilation = dlsym(RTLD_DEFAULT, LB_DILATION_API);
    sought = true;
    bool blocking = lb_blocking_caller();
    if (dilation)
        dilation->waive();
    return blocking;
}

static void rest(const lb_idler *idler, lb_time spin, lb_time now)
{
    lb_time waited = now - idle.since;
    if (waited >= spin && now >= idle.next_check) {
        if (is_blocking_free_of_charge()) {
            bool alone = adopted_count == 0 && !opal_using_threads();
            idler->sleep(alone ? LONGEST_NAP : MIN(waited / NAPS_A_WAIT, LONGEST_NAP));
            return;
        }
        idle.next_check = now + CALLER_CHECK_PAUSE;
    }
    if (opal_progress_yield_when_idle || waited >= YIELD_AFTER)
        sched_yield();
}

int lb_idle_progress(const lb_idler *idler, lb_time spin)
{
    int count = 0;
    for (size_t i = 0; i < adopted_count; i++)
        count += adopted[i]();
    count += idler->progress();
    if (count > 0) {
        idle.left = 0;
        return count;
    }
    lb_time now = lb_now();
    if (now - idle.left > LONGEST_GAP || last_thread != &idle) {
        idle.since = now;
        last_thread = &idle;
    }
    rest(idler, spin, now);
    idle.left = lb_now();
    return 1; /* or Open MPI might yield once more */
}
