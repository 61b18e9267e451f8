/* A rank's system calls, as in section 4.1 of the paper. */
#pragma once

#include "common/abi/request_page.h"

/* Only the calling thread waits. Returns 0 or an errno value, and fills the description unless that
 * is NULL. May be called from a signal handler. */
int lb_slots_call(lb_slots *page, lb_service service, int argument, lb_description *description);
