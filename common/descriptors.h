/* File descriptors: closing them, finding the one that a path names, and passing them to another
 * process along with a packet on a Unix socket. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

#define LB_PACKET_MAX_FDS 251

/* Closes *fd unless it is -1, and makes it -1. */
void lb_close(int *fd);

/* The descriptor that a path such as /dev/stdin or /dev/fd/3 stands for, or -1. */
int lb_descriptor_named(const char *path);

/* Opens a file that a user named, as fopen does for reading. A descriptor that this process
 * inherited is readable whoever owns its file: sudo and Docker make their pipes as root. */
FILE *lb_input_open(const char *path);

/* Does not wait. False with errno set. */
bool lb_packet_send(int socket, const void *data, size_t size, const int *fds, size_t count);

/* Does not wait. Returns the packet's size, 0 at the end, or -1 with errno set: EMSGSIZE if the
 * data or the descriptors do not fit. *count is the room for those, and becomes their number, which
 * is 0 on a failure. They are closed on exec. */
ssize_t lb_packet_receive(int socket, void *data, size_t size, int *fds, size_t *count);
