#include "scheduler/rank/call.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/syscall.h>

static lb_service_slot *take_slot(lb_request_page *page)
{
    for (;; poll(NULL, 0, 1))
        for (lb_service_slot *slot = page->slots; slot < page->slots + LB_SERVICE_SLOTS; slot++)
            if (atomic_compare_exchange_strong(&slot->state, &(uint32_t){LB_SERVICE_SLOT_FREE},
                                               LB_SERVICE_SLOT_TAKEN))
                return slot;
}

int lb_call_daemon(lb_request_page *page, lb_service service, int argument,
                   lb_gang_description *description)
{
    /* Opened each time, for programs close descriptors that they do not know. */
    int doorbell = open(page->doorbell, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (doorbell < 0)
        return errno;
    lb_service_slot *slot = take_slot(page);
    slot->request = (lb_service_request){service, argument, getpid(), gettid()};
    slot->state = LB_SERVICE_SLOT_ASKED;
    bool rung = write(doorbell, "", 1) == 1 || errno == EAGAIN; /* A full pipe wakes it too. */
    int error = rung ? 0 : errno;
    close(doorbell);
    while (rung && slot->state == LB_SERVICE_SLOT_ASKED)
        syscall(SYS_futex, &slot->state, FUTEX_WAIT, LB_SERVICE_SLOT_ASKED, NULL, NULL, 0);
    error = rung ? slot->error : error;
    if (description)
        *description = slot->description;
    slot->state = LB_SERVICE_SLOT_FREE;
    return error;
}
