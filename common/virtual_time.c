#include "common/virtual_time.h"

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

static const lb_virtual_time_table absent = {.is_on = is_off,
                                             .enter_library = ignore_text,
                                             .leave_library = do_nothing,
                                             .library_call = no_call,
                                             .begin_work = do_nothing,
                                             .end_work = do_nothing,
                                             .charge_message = do_nothing,
                                             .take_turn = do_nothing,
                                             .wake_neighbours = do_nothing,
                                             .activity = no_activity,
                                             .await_polled = ignore_time,
                                             .note_missed_poll = do_nothing,
                                             .hold = ignore_flag,
                                             .note_escape = ignore_text};

const lb_virtual_time_table *lb_virtual_time(void)
{
    static const lb_virtual_time_table *_Atomic table;
    if (!table) {
        const lb_virtual_time_table *found = dlsym(RTLD_DEFAULT, LB_VIRTUAL_TIME_SYMBOL);
        table = found ? found : &absent;
    }
    return table;
}
