/* The threads that the libraries run inside a user's program, and an assertion for their locks. */
#pragma once

#include <assert.h>
#include <errno.h>
#include <pthread.h>

#include "common/error.h"

/* For a function that needs its caller to hold a mutex, which must not be a recursive one. */
#define lb_assert_locked(mutex) assert(pthread_mutex_trylock(mutex) == EBUSY)

/* The thread starts with all signals blocked, so that it never takes one meant for the program. */
bool lb_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
                     lb_error *error);
