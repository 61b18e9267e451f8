/* Finds loops that poll the cache. A hit makes no system call, so such a loop would never let the
 * virtual clock move on, or never wait for it. The last function is for the protocol processor's
 * thread, and the others for the program's. */
#pragma once

#include <stdint.h>

/* A call has read from the cache or the buffer without waiting. Call it without the node's lock. */
void lb_polling_note_hit(uint64_t address);

/* The program has waited for other ranks, so what it read before is no part of a loop. */
void lb_polling_forget(void);

/* The cache has been asked to give a line up, which ends the sleep of a loop that polls it. */
void lb_polling_note_loss(uint64_t line);
