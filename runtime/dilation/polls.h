/* What polls.c remembers of a thread's polling; see api.h. */
#pragma once

#include "common/clock.h"

void lb_polls_note_activity(void);
unsigned lb_polls_activity(void);
void lb_polls_await(lb_time longest);
void lb_polls_forget(void); /* when the thread ends */
