#include "opal_config.h"

#include "mpi-plugin/btl/idle.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "opal/mca/btl/base/base.h"
#include "opal/runtime/opal_progress.h"

#include "common/memory.h"
#include "mpi-plugin/btl/btl.h"
#include "mpi-plugin/btl/callers.h"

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

void lb_idle_adopt_other_btls(void)
{
    mca_btl_base_selected_module_t *other = NULL;
    OPAL_LIST_FOREACH (other, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t) {
        opal_progress_callback_t function = other->btl_component->btl_progress;
        if (!function || other->btl_component == &mca_btl_lambda_component ||
            adopted_count == LB_COUNT(adopted))
            continue;
        if (opal_progress_unregister(function) == OPAL_SUCCESS && !is_adopted(function)) {
            adopted[adopted_count] = function;
            adopted_count++;
        }
    }
}

static void rest(lb_transport *transport, lb_time spin, lb_time now)
{
    lb_time waited = now - idle.since;
    if (waited >= spin && now >= idle.next_check) {
        if (lb_caller_is_blocking()) {
            bool alone = adopted_count == 0 && !opal_using_threads();
            lb_transport_sleep(transport, MIN(alone ? waited : waited / NAPS_A_WAIT, LONGEST_NAP));
            return;
        }
        idle.next_check = now + CALLER_CHECK_PAUSE;
    }
    if (opal_progress_yield_when_idle || waited >= YIELD_AFTER)
        sched_yield();
}

int lb_idle_progress(lb_transport *transport, lb_time spin)
{
    int count = 0;
    for (size_t i = 0; i < adopted_count; i++)
        count += adopted[i]();
    count += lb_transport_progress(transport);
    if (count > 0) {
        idle.left = 0;
        return count;
    }
    lb_time now = lb_now();
    if (now - idle.left > LONGEST_GAP || last_thread != &idle) {
        idle.since = now;
        last_thread = &idle;
    }
    rest(transport, spin, now);
    idle.left = lb_now();
    return 1; /* or Open MPI might yield once more */
}
