#include "scheduler/rank/hold.h"

#include <signal.h>

#include "common/memory.h"
#include "scheduler/rank/call.h"

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
static struct sigaction previous[NSIG];
static lb_request_page *page;

/* Once the job is let go, the signal takes its usual course. The debugger knows this name. */
static void lb_hold_on_crash(int number)
{
    lb_call_daemon(page, LB_SERVICE_CRASH, number, NULL);
    sigaction(number, &previous[number], NULL);
    (void)raise(number);
}

__attribute__((visibility("default"))) void lb_catch_crashes(void)
{
    const struct sigaction ours = {.sa_handler = lb_hold_on_crash, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; page && i < LB_COUNT(crashes); i++) {
        struct sigaction before;
        if (sigaction(crashes[i], &ours, &before) == 0 && before.sa_handler != lb_hold_on_crash)
            previous[crashes[i]] = before;
    }
}

__attribute__((constructor)) static void lb_hold_begin(void)
{
    static char room[256 * 1024]; /* for a handler, should the stack itself overflow */
    if (!(page = lb_request_page_map()))
        return;
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    lb_catch_crashes();
    lb_call_daemon(page, LB_SERVICE_MAIN, 0, NULL);
}
