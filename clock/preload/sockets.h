/* Making connections, and the options of a socket that have to do with time. */
#pragma once

#include "clock/preload/self.h"

/* See common/abi/virtual_time.h. */
lb_time lb_round_trip(const struct sockaddr_in *local, const struct sockaddr_in *remote);

long lb_on_connect(const lb_call *call);
long lb_on_accept(const lb_call *call);
long lb_on_get_option(const lb_call *call);
long lb_on_set_option(const lb_call *call);
