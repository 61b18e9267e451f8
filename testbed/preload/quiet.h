/* Preloaded into ovs-vswitchd, which tries to read every one of its descriptors for each packet.
 * Where the thread's last poll found nothing, the answer comes without a system call. What has
 * arrived since then ends the next poll. */
#pragma once

#include <stdbool.h>

#define LB_SWITCH_DESCRIPTORS 16384

/* Sets errno to EAGAIN if it is. */
bool lb_is_quiet(int fd);
