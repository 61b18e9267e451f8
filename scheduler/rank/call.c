#include "scheduler/rank/call.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/syscall.h>

static lb_slot *take_slot(lb_slots *page)
{
    for (;; poll(NULL, 0, 1))
        for (lb_slot *slot = page->slots; slot < page->slots + LB_SLOT_COUNT; slot++)
            if (atomic_compare_exchange_strong(&slot->state, &(uint32_t){LB_SLOT_FREE},
                                               LB_SLOT_TAKEN))
                return slot;
}

int lb_slots_call(lb_slots *page, lb_service service, int argument, lb_description *description)
{
    /* Opened each time, for programs close descriptors that they do not know. */
    int bell = open(page->bell, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (bell < 0)
        return errno;
    lb_slot *slot = take_slot(page);
    slot->request = (lb_request){service, argument, getpid(), gettid()};
    slot->state = LB_SLOT_ASKED;
    bool rung = write(bell, "", 1) == 1 || errno == EAGAIN; /* if full, it rings already */
    int error = rung ? 0 : errno;
    close(bell);
    while (rung && slot->state == LB_SLOT_ASKED)
        syscall(SYS_futex, &slot->state, FUTEX_WAIT, LB_SLOT_ASKED, NULL, NULL, 0);
    error = rung ? slot->error : error;
    if (description)
        *description = slot->description;
    slot->state = LB_SLOT_FREE;
    return error;
}
