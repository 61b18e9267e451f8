#include "dsm/scheduler_hooks.h"

#include <stdio.h>
#include <string.h>

#include "scheduler/rank/signals.h"

static lb_request_page *page;
static bool multiple;

bool lb_scheduler_hooks_open(bool other_threads_may_act)
{
    multiple = other_threads_may_act;
    return page || (page = lb_request_page_map());
}

void lb_scheduler_hooks_note_sent(void)
{
    if (page)
        page->sent++;
}

void lb_scheduler_hooks_note_received(void)
{
    if (!page)
        return;
    page->activity++;
    page->received++;
}

void lb_scheduler_hooks_answer_probe(const char *what_for)
{
    uint32_t probe = page ? page->probe : 0;
    if (!page || probe == page->answered)
        return;
    page->answer = (lb_probe_answer){LB_RANK_WAITS, gettid(), .multiple = multiple};
    snprintf(page->answer.text, sizeof page->answer.text, "waits in the shared memory %s",
             what_for);
    lb_account_for_signals(&page->answer);
    page->answered = probe;
}

bool lb_scheduler_hooks_is_traced(void)
{
    char text[2048] = "";
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    bool known = fd >= 0 && read(fd, text, sizeof text - 1) > 0;
    if (fd >= 0)
        close(fd);
    return known && !strstr(text, "\nTracerPid:\t0\n");
}
