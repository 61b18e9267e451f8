/* What the gang scheduler and the debugger need to know of a rank that uses the shared memory. */
#pragma once

#include <stdbool.h>

/* Returns whether the job was submitted; if not, the next three do nothing. */
bool lb_watchers_find(bool other_threads_may_act);
void lb_watchers_note_sent(void);
void lb_watchers_note_received(void);

/* For a thread that waits, to call often. */
void lb_watchers_answer(const char *what_for);

bool lb_watchers_is_traced(void);
