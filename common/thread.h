/* Threads of ours inside a user's program. */
#pragma once

#include <pthread.h>

#include "common/error.h"

/* It takes none of the program's signals. */
bool lb_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
                     lb_error *error);
