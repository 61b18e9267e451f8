/* Reading and writing, by whichever call. A file's cost is the kernel's time for it. A socket or a
 * pipe is never left to block, and the kernel's time there is free. */
#pragma once

#include <sys/socket.h>

#include "clock/preload/self.h"

/* read, write, and their forms with vectors. */
long lb_on_read_or_write(const lb_call *call);
/* Their forms with an offset, and the like calls that only files take. */
long lb_on_file_transfer(const lb_call *call);

long lb_socket_transfer(int fd, bool sends, struct msghdr *message, int flags);
long lb_on_socket_transfer(const lb_call *call);
long lb_on_many_messages(const lb_call *call);

/* sendfile, splice and tee. */
long lb_on_splice(const lb_call *call);

/* When a blocking call on the socket gives up: SO_RCVTIMEO or SO_SNDTIMEO from now. */
lb_time lb_socket_deadline(int fd, bool sends);
long lb_on_sendfile(const lb_call *call);
long lb_on_queue_transfer(const lb_call *call);
