#include "scheduler/host/calls.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>

static void answer(lb_slot *slot, int error, const lb_description *description)
{
    slot->error = error;
    slot->description = *description;
    slot->state = LB_SLOT_ANSWERED;
    syscall(SYS_futex, &slot->state, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static bool makes_sense(const lb_request *request)
{
    return request->service > 0 && request->service < LB_SERVICE_END && request->process > 0 &&
           request->thread > 0 &&
           (request->service == LB_SERVICE_CRASH ? request->argument > 0 && request->argument < NSIG
                                                 : request->argument == 0);
}

size_t lb_calls_take(lb_calls *calls, lb_request requests[LB_SLOT_COUNT])
{
    size_t count = 0;
    for (size_t i = 0; i < LB_SLOT_COUNT; i++) {
        lb_slot *slot = &calls->page->slots[i];
        if (calls->open[i] || slot->state != LB_SLOT_ASKED)
            continue;
        requests[count] = *(volatile lb_request *)&slot->request;
        if (makes_sense(&requests[count]))
            calls->open[i] = requests[count++].service;
        else
            answer(slot, EINVAL, &(lb_description){0});
    }
    return count;
}

void lb_calls_answer(lb_calls *calls, lb_service service, const lb_description *description)
{
    for (size_t i = 0; i < LB_SLOT_COUNT; i++) {
        if (calls->open[i] != service)
            continue;
        calls->open[i] = 0;
        answer(&calls->page->slots[i], 0, description);
    }
}

bool lb_calls_are_open(const lb_calls *calls, lb_service service)
{
    for (size_t i = 0; i < LB_SLOT_COUNT; i++)
        if (calls->open[i] && (!service || calls->open[i] == service))
            return true;
    return false;
}

lb_answer lb_calls_probe(const lb_calls *calls, uint32_t probe)
{
    calls->page->probe = probe;
    if (calls->page->answered != probe)
        return (lb_answer){.stance = LB_STANCE_UNKNOWN};
    lb_answer copy = *(volatile lb_answer *)&calls->page->answer;
    if (copy.stance != LB_STANCE_WAITS && copy.stance != LB_STANCE_FINALIZES)
        return (lb_answer){.stance = LB_STANCE_BUSY};
    copy.text[sizeof copy.text - 1] = '\0';
    for (char *at = copy.text; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    return copy;
}
