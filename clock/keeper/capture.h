/* Streams the frames of a link to `lambdabed capture`, as clock/control.h describes. */
#pragma once

#include "clock/keeper/keeper.h"
#include "clock/keeper/links.h"

typedef struct lb_captures lb_captures;

lb_captures *lb_captures_new(lb_keeper *keeper, lb_links *links);

/* Takes over the descriptors: the stream, and for a management link its two packet sockets. */
void lb_captures_add(lb_captures *captures, size_t link, const int *fds, size_t count);

/* For lb_links_io. */
void lb_captures_observe(lb_captures *captures, uint32_t directed_link, const lb_packet *packet,
                         unsigned frame);
