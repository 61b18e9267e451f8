#include "common/abi/virtual_time.h"

#include <dlfcn.h>
#include <stddef.h>

static bool is_off(void)
{
    return false;
}

static const char *no_call(void)
{
    return NULL;
}

static unsigned no_activity(void)
{
    return 0;
}

static void do_nothing(void)
{
}

static void ignore_text(const char *text)
{
    (void)text;
}

static void ignore_time(lb_time time)
{
    (void)time;
}

static void ignore_flag(bool flag)
{
    (void)flag;
}

static lb_blocked_call no_blocked_call(pid_t thread)
{
    (void)thread;
    return (lb_blocked_call){0};
}

static void ignore_group(pid_t group, bool freezes)
{
    (void)group, (void)freezes;
}

static lb_time no_round_trip(const struct sockaddr_in *local, const struct sockaddr_in *remote)
{
    (void)local, (void)remote;
    return 0;
}

static uint32_t no_thread(uint32_t job, uint32_t rank)
{
    (void)job, (void)rank;
    return 0;
}

static const lb_call_times *no_times(void)
{
    return NULL;
}

static void ignore_record(lb_spool_record record)
{
    (void)record;
}

static void *same_function(void *function)
{
    return function;
}

static lb_actor same_actor(lb_actor actor)
{
    return actor;
}

static void ignore_call(lb_mpi_call call, lb_mpi_call_kind kind)
{
    (void)call, (void)kind;
}

static lb_open_call no_open_call(void)
{
    return (lb_open_call){.polls = true};
}

static bool no_work(bool works)
{
    (void)works;
    return false;
}

static const lb_virtual_time_table absent = {.is_on = is_off,
                                             .real_now = lb_now,
                                             .enter_library = ignore_text,
                                             .leave_library = do_nothing,
                                             .library_call = no_call,
                                             .begin_work = do_nothing,
                                             .end_work = do_nothing,
                                             .charge_message = do_nothing,
                                             .take_turn = do_nothing,
                                             .wake_neighbours = do_nothing,
                                             .activity = no_activity,
                                             .will_wait = ignore_flag,
                                             .await_polled = ignore_time,
                                             .note_missed_poll = do_nothing,
                                             .hold = ignore_flag,
                                             .hold_without_limit = ignore_flag,
                                             .note_escape = ignore_text,
                                             .leave_clock = do_nothing,
                                             .blocked_call = no_blocked_call,
                                             .freeze = ignore_group,
                                             .round_trip = no_round_trip,
                                             .begin_rank = no_thread,
                                             .end_rank = no_times,
                                             .is_traced = is_off,
                                             .trace = ignore_record,
                                             .act_as = same_actor,
                                             .enter_mpi = ignore_call,
                                             .open_call = no_open_call,
                                             .work_in_call = no_work,
                                             .expect_launch_spins = do_nothing,
                                             .charged_reduction = same_function};

const lb_virtual_time_table *lb_virtual_time(void)
{
    static const lb_virtual_time_table *_Atomic table;
    if (!table) {
        const lb_virtual_time_table *found = dlsym(RTLD_DEFAULT, LB_VIRTUAL_TIME_SYMBOL);
        table = found ? found : &absent;
    }
    return table;
}
