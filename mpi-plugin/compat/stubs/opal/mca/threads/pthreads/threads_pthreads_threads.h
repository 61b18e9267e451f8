/* Open MPI 5's threads.h includes this header, which Open MPI does not install. */
#pragma once

#include <pthread.h>
#include <sched.h>

static inline void opal_thread_yield(void)
{
    sched_yield();
}
