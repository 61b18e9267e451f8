/* Open MPI 5's headers include this one, which Open MPI does not install. They need a mutex and a
 * condition variable under these names, and both are POSIX's. Their size shapes most of Open MPI's
 * objects, so lb_ompi_check_layouts compares it with the library's. */
#pragma once

#include <pthread.h>

#include "opal/class/opal_object.h"
#include "opal/constants.h"

typedef pthread_mutex_t opal_thread_internal_mutex_t;
typedef pthread_cond_t opal_thread_internal_cond_t;

#define opal_thread_internal_mutex_lock pthread_mutex_lock
#define opal_thread_internal_mutex_trylock pthread_mutex_trylock
#define opal_thread_internal_mutex_unlock pthread_mutex_unlock
#define opal_thread_internal_mutex_destroy pthread_mutex_destroy
#define opal_thread_internal_cond_signal pthread_cond_signal
#define opal_thread_internal_cond_destroy pthread_cond_destroy
#define opal_thread_internal_cond_init(condition) pthread_cond_init(condition, NULL)

/* The installed headers make no recursive one. */
#define opal_thread_internal_mutex_init(mutex, recursive)                                          \
    ({                                                                                             \
        _Static_assert(!(recursive), "only plain mutexes are provided");                           \
        pthread_mutex_init(mutex, NULL);                                                           \
    })
