/* Passes srun's standard output on to the command's own. Srun itself takes no notice of a write
 * that fails, so a run would lose its output unnoticed, or go on for ever without a reader. The
 * relay never waits, so that a slow reader holds up no signal. */
#pragma once

#include <limits.h>
#include <poll.h>
#include <stddef.h>

typedef struct {
    int source;  /* -1 after its end */
    int failure; /* the errno of the write after which all output is dropped, or 0 */
    size_t written, size;
    char bytes[PIPE_BUF]; /* A pipe that is ready takes so many at once. */
} lb_output_relay;

/* What it waits for. The descriptor is -1 once all is passed on. */
struct pollfd lb_output_relay_awaits(const lb_output_relay *relay);

/* To be called when that is ready. */
void lb_output_relay_continue(lb_output_relay *relay);
