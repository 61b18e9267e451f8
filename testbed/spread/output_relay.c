#include "testbed/spread/output_relay.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

#include "common/files.h"

static bool has_output(const lb_output_relay *relay)
{
    return relay->written < relay->size && !relay->failure;
}

struct pollfd lb_output_relay_awaits(const lb_output_relay *relay)
{
    return has_output(relay) ? (struct pollfd){STDOUT_FILENO, POLLOUT, 0}
                             : (struct pollfd){relay->source, POLLIN, 0};
}

void lb_output_relay_continue(lb_output_relay *relay)
{
    if (has_output(relay)) {
        ssize_t size =
            write(STDOUT_FILENO, relay->bytes + relay->written, relay->size - relay->written);
        if (size >= 0)
            relay->written += (size_t)size;
        else if (errno != EAGAIN)
            relay->failure = errno;
        return;
    }
    ssize_t size = read(relay->source, relay->bytes, sizeof relay->bytes);
    relay->written = 0;
    relay->size = size > 0 ? (size_t)size : 0;
    if (size <= 0)
        lb_close(&relay->source);
}
