#include "scheduler/host/calls.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>

static void answer(lb_service_slot *slot, int error, const lb_gang_description *description)
{
    slot->error = error;
    slot->description = *description;
    slot->state = LB_SERVICE_SLOT_ANSWERED;
    syscall(SYS_futex, &slot->state, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static bool is_valid(const lb_service_request *request)
{
    return request->service > 0 && request->service < LB_SERVICE_END && request->process > 0 &&
           request->thread > 0 &&
           (request->service == LB_SERVICE_CRASH ? request->argument > 0 && request->argument < NSIG
                                                 : request->argument == 0);
}

size_t lb_calls_take(lb_calls *calls, lb_service_request requests[LB_SERVICE_SLOTS])
{
    size_t count = 0;
    for (size_t i = 0; i < LB_SERVICE_SLOTS; i++) {
        lb_service_slot *slot = &calls->page->slots[i];
        if (calls->open[i] || slot->state != LB_SERVICE_SLOT_ASKED)
            continue;
        requests[count] = *(volatile lb_service_request *)&slot->request;
        if (is_valid(&requests[count]))
            calls->open[i] = requests[count++].service;
        else
            answer(slot, EINVAL, &(lb_gang_description){0});
    }
    return count;
}

void lb_calls_answer(lb_calls *calls, lb_service service, const lb_gang_description *description)
{
    for (size_t i = 0; i < LB_SERVICE_SLOTS; i++) {
        if (calls->open[i] != service)
            continue;
        calls->open[i] = 0;
        answer(&calls->page->slots[i], 0, description);
    }
}

bool lb_calls_are_open(const lb_calls *calls, lb_service service)
{
    for (size_t i = 0; i < LB_SERVICE_SLOTS; i++)
        if (calls->open[i] && (!service || calls->open[i] == service))
            return true;
    return false;
}

lb_probe_answer lb_calls_probe(const lb_calls *calls, uint32_t probe)
{
    calls->page->probe = probe;
    if (calls->page->answered != probe)
        return (lb_probe_answer){.state = LB_RANK_UNKNOWN};
    lb_probe_answer copy = *(volatile lb_probe_answer *)&calls->page->answer;
    if (copy.state != LB_RANK_WAITS && copy.state != LB_RANK_FINALIZES)
        return (lb_probe_answer){.state = LB_RANK_BUSY};
    copy.text[sizeof copy.text - 1] = '\0';
    for (char *at = copy.text; *at; at++)
        if ((*at < ' ' || *at > '~') && *at != '\n')
            *at = '?';
    return copy;
}
