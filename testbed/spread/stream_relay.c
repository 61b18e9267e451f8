#include "testbed/spread/stream_relay.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

#include "common/files.h"

static bool has_bytes(const lb_stream_relay *relay)
{
    return relay->written < relay->size && !relay->failure;
}

struct pollfd lb_stream_relay_awaits(const lb_stream_relay *relay)
{
    return has_bytes(relay) ? (struct pollfd){relay->sink, POLLOUT, 0}
                            : (struct pollfd){relay->source, POLLIN, 0};
}

void lb_stream_relay_continue(lb_stream_relay *relay)
{
    if (has_bytes(relay)) {
        ssize_t size =
            write(relay->sink, relay->bytes + relay->written, relay->size - relay->written);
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
