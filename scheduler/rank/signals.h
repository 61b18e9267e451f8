/* Whether a signal may yet end the wait of a rank that is otherwise idle. The rank has to look
 * itself, for no other process can read its timers. */
#pragma once

#include "common/abi/request_page.h"

/* Makes the rank's answer busy, or sets `handles_signals` in it, as its signals require. */
void lb_account_for_signals(lb_probe_answer *answer);
