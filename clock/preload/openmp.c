/* What locks.h does for the C library, for the OpenMP runtimes of GCC and LLVM: their locks, and
 * each way in which they hand work to the first thread that asks. */
#include "clock/preload/locks.h"
#include "clock/preload/next.h"
#include "clock/preload/stand_ins.h"

#define WRAP(name, statement)                                                                      \
    LB_EXPORTED long name(LB_ANY_PARAMETERS);                                                      \
    long name(LB_ANY_PARAMETERS)                                                                   \
    {                                                                                              \
        statement;                                                                                 \
        return LB_NEXT_OF_CALLER(name)(LB_ANY_ARGUMENTS);                                          \
    }
#define SHARED(name) WRAP(name, lb_keep_order(NULL))
#define LOCK(name) SHARED(omp_##name##_lock) SHARED(omp_##name##_lock_)
#define LOOP(name)                                                                                 \
    SHARED(GOMP_loop_##name##_start)                                                               \
    SHARED(GOMP_loop_##name##_next)                                                                \
    SHARED(GOMP_loop_ull_##name##_start) SHARED(GOMP_loop_ull_##name##_next)

// clang-format off
LOCK(set) LOCK(test) LOCK(unset) LOCK(set_nest) LOCK(test_nest) LOCK(unset_nest)

SHARED(GOMP_critical_start) SHARED(GOMP_critical_end) SHARED(GOMP_critical_name_start)
SHARED(GOMP_critical_name_end) SHARED(GOMP_ordered_start) SHARED(GOMP_ordered_end)
SHARED(GOMP_single_start) SHARED(GOMP_single_copy_start) SHARED(GOMP_sections_start)
SHARED(GOMP_sections_next)
LOOP(dynamic) LOOP(guided) LOOP(runtime) LOOP(nonmonotonic_dynamic) LOOP(nonmonotonic_guided)
LOOP(nonmonotonic_runtime) LOOP(maybe_nonmonotonic_runtime) LOOP(ordered_static)
LOOP(ordered_dynamic) LOOP(ordered_guided) LOOP(ordered_runtime)

SHARED(__kmpc_critical) SHARED(__kmpc_end_critical) SHARED(__kmpc_single)
SHARED(__kmpc_dispatch_next_4) SHARED(__kmpc_dispatch_next_4u) SHARED(__kmpc_dispatch_next_8)
SHARED(__kmpc_dispatch_next_8u)
    // clang-format on

    /* A runtime takes the next task in code of its own, so the thread waits at the end of the last.
     */
    typedef long task(long a, long b);

static void *_Atomic tasks[LB_STAND_INS];

#define STAND_IN(high, low)                                                                        \
    static long task_##high##low(long a, long b)                                                   \
    {                                                                                              \
        long result = ((task *)tasks[8 * (high) + (low)])(a, b);                                   \
        lb_keep_order(NULL);                                                                       \
        return result;                                                                             \
    }
#define NAME(high, low) task_##high##low,
LB_EACH_STAND_IN(STAND_IN)

static long ordered(long address)
{
    static task *const stand_ins[LB_STAND_INS] = {LB_EACH_STAND_IN(NAME)};
    lb_keep_order(NULL);
    size_t place = lb_stand_in_for(tasks, (void *)address); // NOLINT(performance-no-int-to-ptr)
    return place < LB_STAND_INS ? (long)stand_ins[place] : address;
}

WRAP(GOMP_task, a = ordered(a))
WRAP(GOMP_taskloop, a = ordered(a))
WRAP(GOMP_taskloop_ull, a = ordered(a))
WRAP(__kmpc_omp_task_alloc, f = ordered(f))
