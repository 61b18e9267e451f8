/* A rank's threads' side of the spool (common/abi/spool.h). Recording takes no turn and is not
 * charged, so it changes no emulated time. All of these are for use inside the library. */
#pragma once

#include "clock/preload/self.h"

/* Takes the descriptor that the timekeeper has sent, which is -1 unless it records a trace. */
void lb_spool_prepare(int fd);

/* Only between these two is anything recorded. The second is for the child of a fork. */
void lb_spool_begin_rank(uint32_t job, uint32_t rank);
void lb_spool_end_rank(void);

void lb_spool_append(lb_spool_record record);

/* The thread's latest records that are still in memory: how many, and where they end. */
size_t lb_spool_recent(lb_spool_record **end);

/* Takes back the last of those. */
void lb_spool_retract(void);

/* When a thread ends. */
void lb_spool_release(void);
