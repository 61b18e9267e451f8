/* The rank's side of the request page: a call to a service of its host's daemon. These are the
 * system calls of SCore-D, in section 4.1 of Hori and others. */
#pragma once

#include "common/abi/request_page.h"

/* Only the calling thread waits. Returns 0 or an errno value, and fills the description unless that
 * is NULL. May be called from a signal handler. */
int lb_call_daemon(lb_request_page *page, lb_service service, int argument,
                   lb_gang_description *description);
