#include "clock/preload/openmp.h"

#include <alloca.h>
#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

#include "clock/preload/locks.h"
#include "clock/preload/next.h"
#include "clock/preload/stand_ins.h"

#define PAGE_SIZE 4096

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
    size_t position = lb_stand_in_for(tasks, (void *)address); // NOLINT(performance-no-int-to-ptr)
    return position < LB_STAND_INS ? (long)stand_ins[position] : address;
}

// clang-format off
#define SHARED(X, name) X(name, lb_keep_order(NULL))
#define LOCK(X, name) SHARED(X, omp_##name##_lock) SHARED(X, omp_##name##_lock_)
#define LOOP(X, name)                                                                              \
    SHARED(X, GOMP_loop_##name##_start) SHARED(X, GOMP_loop_##name##_next)                         \
    SHARED(X, GOMP_loop_ull_##name##_start) SHARED(X, GOMP_loop_ull_##name##_next)
#define FUNCTIONS(X)                                                                               \
    LOCK(X, set) LOCK(X, test) LOCK(X, unset) LOCK(X, set_nest) LOCK(X, test_nest)                 \
    LOCK(X, unset_nest)                                                                            \
    SHARED(X, GOMP_critical_start) SHARED(X, GOMP_critical_end)                                    \
    SHARED(X, GOMP_critical_name_start) SHARED(X, GOMP_critical_name_end)                          \
    SHARED(X, GOMP_ordered_start) SHARED(X, GOMP_ordered_end) SHARED(X, GOMP_single_start)         \
    SHARED(X, GOMP_single_copy_start) SHARED(X, GOMP_sections_start) SHARED(X, GOMP_sections_next) \
    LOOP(X, dynamic) LOOP(X, guided) LOOP(X, runtime) LOOP(X, nonmonotonic_dynamic)                \
    LOOP(X, nonmonotonic_guided) LOOP(X, nonmonotonic_runtime) LOOP(X, maybe_nonmonotonic_runtime) \
    LOOP(X, ordered_static) LOOP(X, ordered_dynamic) LOOP(X, ordered_guided)                       \
    LOOP(X, ordered_runtime)                                                                       \
    SHARED(X, __kmpc_critical) SHARED(X, __kmpc_end_critical) SHARED(X, __kmpc_single)             \
    SHARED(X, __kmpc_dispatch_next_4) SHARED(X, __kmpc_dispatch_next_4u)                           \
    SHARED(X, __kmpc_dispatch_next_8) SHARED(X, __kmpc_dispatch_next_8u)                           \
    SHARED(X, __kmpc_barrier) SHARED(X, __kmpc_cancel_barrier) SHARED(X, __kmpc_copyprivate)       \
    SHARED(X, __kmpc_reduce) SHARED(X, __kmpc_reduce_nowait)                                       \
    X(GOMP_task, a = ordered(a)) X(GOMP_taskloop, a = ordered(a))                                  \
    X(GOMP_taskloop_ull, a = ordered(a)) X(__kmpc_omp_task_alloc, f = ordered(f))
// clang-format on

typedef long entry(LB_ANY_PARAMETERS);

/* A program with a runtime of an unknown name may have been bound to these before they are hidden.
 */
#define DEFINE(name, statement)                                                                    \
    LB_EXPORTED entry name;                                                                        \
    static entry *original_##name;                                                                 \
    static long wrap_##name(LB_ANY_PARAMETERS)                                                     \
    {                                                                                              \
        statement;                                                                                 \
        return (original_##name ? original_##name : LB_NEXT(name))(LB_ANY_ARGUMENTS);              \
    }                                                                                              \
    LB_EXPORTED entry name __attribute__((alias("wrap_" #name)));
FUNCTIONS(DEFINE)

/* LLVM's runtime ends a region once it sees each thread's flag, without a system call. So each
 * thread waits for the clock before it sets its flag. */
typedef struct {
    void *function;
    int count;
    void **arguments;
} region;

// NOLINTBEGIN(bugprone-reserved-identifier)
int __kmp_invoke_microtask(void *function, int global_id, int team_id, int count, void **arguments,
                           void **frame);
LB_EXPORTED void __kmpc_fork_call(void *place, int count, void *function, ...);
// NOLINTEND(bugprone-reserved-identifier)

static __typeof__(&__kmp_invoke_microtask) invoke;
static __typeof__(&__kmpc_fork_call) usual_fork;

static void run_region(const int *global_id, const int *team_id, const region *one)
{
    invoke(one->function, *global_id, *team_id, one->count, one->arguments, &(void *){NULL});
    lb_keep_order(NULL);
}

static void wrap_fork(void *place, int count, void *function, ...)
{
    region one = {function, count, alloca((size_t)(count + 4) * sizeof(void *))};
    va_list list;
    va_start(list, function);
    for (int i = 0; i < count; i++)
        one.arguments[i] = va_arg(list, void *);
    va_end(list);
    invoke = invoke ? invoke : LB_NEXT(__kmp_invoke_microtask);
    (usual_fork ? usual_fork : LB_NEXT(__kmpc_fork_call))(place, 1, (void *)run_region, &one);
}
void __kmpc_fork_call(void *place, int count, void *function, ...)
    __attribute__((alias("wrap_fork")));

static bool is_linked_with_runtime(void)
{
    for (const struct link_map *each = _r_debug.r_map; each; each = each->l_next)
        if (strstr(each->l_name, "/libgomp") || strstr(each->l_name, "/libomp.") ||
            strstr(each->l_name, "/libiomp"))
            return true;
    return false;
}

/* The loader passes over a symbol without a value. */
static void hide(void *wrapper)
{
    static const char *writable; /* the last page that was made so */
    Elf64_Sym *symbol = NULL;
    if (!dladdr1(wrapper, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return;
    const char *page = (char *)&symbol->st_value - (uintptr_t)&symbol->st_value % PAGE_SIZE;
    if (page == writable ||
        lb_syscall(SYS_mprotect, page, PAGE_SIZE, PROT_READ | PROT_WRITE) == 0) {
        writable = page;
        symbol->st_value = 0;
    }
}

void lb_openmp_prepare(void)
{
    bool is_linked = is_linked_with_runtime();
#define FIND(name, statement) {#name, wrap_##name, &original_##name},
    const struct {
        const char *name;
        entry *wrapper, **original;
    } all[] = {FUNCTIONS(FIND)};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (!is_linked || !(*all[i].original = dlsym(RTLD_NEXT, all[i].name)))
            hide(all[i].wrapper);
    if (!is_linked || !(invoke = dlsym(RTLD_NEXT, "__kmp_invoke_microtask")) ||
        !(usual_fork = dlsym(RTLD_NEXT, "__kmpc_fork_call")))
        hide(wrap_fork);
    if (is_linked)
        dlerror(); /* The program is not to find our failures. */
}
