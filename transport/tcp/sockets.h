/* TCP sockets as the transport wants them: non-blocking, closed on exec, and without delay. */
#pragma once

#include <sys/types.h>

#include "transport/tcp/rate_estimator.h"
#include "transport/wire/frame.h"
#include "transport/wire/frame_reader.h"

/* Listens on all addresses, at a port that the kernel picks. Returns -1 on failure. */
int lb_socket_listen(uint16_t *port, lb_error *error);

/* Both return -1 with errno set. `local` may be 0, for any address. */
int lb_socket_accept(int listener);
int lb_socket_connect(uint32_t local, uint32_t remote, uint16_t port, uint8_t precedence);

/* Makes the socket fail, rather than wait, once its circuit carries nothing any more. */
void lb_socket_watch_circuit(int fd);

/* Both ends' IPv4 addresses as one number, or 0 if it is not connected. */
uint64_t lb_socket_addresses(int fd);

lb_tcp_reading lb_socket_measure(int fd);

typedef enum {
    LB_FILL_DRAINED, /* the socket has no more for now */
    LB_FILL_MORE,
    LB_FILL_CLOSED, /* errno tells why, or is 0 for an orderly end */
} lb_fill_result;

/* Reads once into the reader. */
lb_fill_result lb_socket_fill(int fd, lb_reader *reader);

/* After reading: sets the low-water mark, so that the socket becomes readable again only once the
 * frame is whole, or a long one has grown by a frame's usual size, and not for each packet. */
void lb_socket_await_frame(int fd, lb_reader *reader);

/* Writes the frame from byte `skip` on, as far as the socket takes it. Returns the number of bytes
 * written, which may be 0, or -1 with errno set. */
ssize_t lb_socket_write(int fd, const lb_frame *frame, size_t skip);

/* The same for at most `size` bytes, which share no packet with later ones. */
ssize_t lb_socket_write_piece(int fd, const lb_frame *frame, size_t skip, size_t size);

/* The IP precedence, from 0 to 7, of the packets that it sends from now on. */
void lb_socket_set_precedence(int fd, uint8_t precedence);

/* A message for an errno value of the functions above. */
const char *lb_socket_strerror(int number);
