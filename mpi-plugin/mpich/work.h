/* Charges the reductions and copies inside MPICH's collectives.
 *
 * They are in functions that cannot be wrapped. So once a call is known to move large data, all
 * that it does outside UCX counts as work, until it returns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A collective is about to handle so many bytes. */
void lb_work_begin_on(size_t size);

/* The same from within UCX, where it takes effect when work is resumed. */
void lb_work_note_received(size_t size);

/* Around each call of UCX. The first returns what the second takes. */
bool lb_work_suspend(void);
void lb_work_resume(bool worked);
