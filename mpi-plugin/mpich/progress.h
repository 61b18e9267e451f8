/* Lets a rank sleep on the clock where MPICH would spin, by wrapping UCX's progress function. */
#pragma once

/* From now on MPICH holds a lock around each pass, so a thread sleeps only once it has left that.
 */
void lb_progress_expect_locks(void);

/* Something has happened that may end the wait of one of the rank's threads. */
void lb_progress_note_activity(void);
