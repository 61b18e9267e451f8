/* Threads of ours inside a user's program. */
#pragma once

#include <assert.h>
#include <errno.h>
#include <pthread.h>

#include "common/error.h"

/* For a function that needs its caller to hold a mutex, which must not be a recursive one. */
#define lb_assert_locked(mutex) assert(pthread_mutex_trylock(mutex) == EBUSY)

/* It takes none of the program's signals. */
bool lb_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
                     lb_error *error);
