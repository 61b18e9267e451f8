/* The public library of lambdabed/gang.h. */
#include <errno.h>
#include <pthread.h>

#include "scheduler/rank/call.h"
#include "scheduler/rank/lambdabed/gang.h"

static lb_request_page *page;

static void map_page(void)
{
    page = lb_request_page_map();
}

static int call(lb_service service, lb_gang_description *description)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_page);
    int error = page ? lb_call_daemon(page, service, 0, description) : ENOTSUP;
    errno = error ? error : errno;
    return error ? -1 : 0;
}

int lambdabed_gang_describe(lambdabed_gang_job *job)
{
    if (!job) {
        errno = EINVAL;
        return -1;
    }
    lb_gang_description found;
    if (call(LB_SERVICE_DESCRIBE, &found) < 0)
        return -1;
    *job = (lambdabed_gang_job){found.job, found.rank, found.slices,
                                (double)found.run_time / LB_SECOND};
    return 0;
}

int lambdabed_gang_yield(void)
{
    return call(LB_SERVICE_YIELD, NULL);
}

int lambdabed_gang_await_input(void)
{
    return call(LB_SERVICE_INPUT, NULL);
}
