#include "common/thread.h"

#include <signal.h>
#include <string.h>

bool lb_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
                     lb_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return lb_fail(error, "cannot start a thread: %s; check `ulimit -u`", strerror(failure));
    pthread_setname_np(*thread, name);
    return true;
}
