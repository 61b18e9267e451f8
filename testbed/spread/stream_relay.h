/* Passes a standard stream between the command and srun, which cannot be left to use it itself.
 * Srun takes no notice of a write that fails, and would read the terminal even while the command is
 * stopped or in the background. A relay never waits, so that a slow reader holds up no signal. */
#pragma once

#include <limits.h>
#include <poll.h>
#include <stddef.h>

typedef struct {
    int source; /* -1 after its end */
    int sink;
    int failure; /* the errno of the write after which all bytes are dropped, or 0 */
    size_t written, size;
    char bytes[PIPE_BUF]; /* A pipe that is ready takes so many at once. */
} lb_stream_relay;

/* What it waits for. The descriptor is -1 once all is passed on. */
struct pollfd lb_stream_relay_awaits(const lb_stream_relay *relay);

/* To be called when that is ready. */
void lb_stream_relay_continue(lb_stream_relay *relay);
