#include "common/network_namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>

#include "common/descriptors.h"

bool lb_in_network(int network, bool (*function)(void *context), void *context)
{
    int own_network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    bool done = own_network >= 0 && setns(network, CLONE_NEWNET) == 0 && function(context);
    int cause = errno;
    if (own_network >= 0 && setns(own_network, CLONE_NEWNET) < 0)
        abort(); /* Every later command of the head node would start in the wrong place. */
    lb_close(&own_network);
    errno = cause;
    return done;
}
