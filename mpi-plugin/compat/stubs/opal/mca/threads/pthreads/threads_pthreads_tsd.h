/* Open MPI 5's tsd.h includes this header, which Open MPI does not install. */
#pragma once

#include <pthread.h>

typedef pthread_key_t opal_tsd_key_t;

#define opal_tsd_get(key, value) ((void)(*(value) = pthread_getspecific(key)))
