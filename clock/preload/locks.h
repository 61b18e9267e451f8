/* Keeps the threads of a process in order where they meet in memory.
 *
 * Threads compute ahead of the clock, and a free lock is taken without a system call. One thread
 * would then run through many critical sections, or take many chunks of a loop, before another had
 * begun. So the functions that take and release locks are replaced by name, and wait for the clock.
 */
#pragma once

void lb_locks_prepare(void);

/* Call before an operation whose outcome depends on which thread comes first. `lock` is its object,
 * or NULL where it is shared for certain. */
void lb_keep_order(const void *lock);
