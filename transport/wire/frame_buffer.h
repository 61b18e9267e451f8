/* Frames with their own copy of the bytes, to be kept in queues.
 *
 * Buffers for whole blocks are used again. The C library would hand their pages back to the kernel,
 * and faulting those in costs several times as much as copying the block. Any thread may call
 * these functions. */
#pragma once

#include <sys/queue.h>

#include "transport/wire/frame.h"

typedef enum {
    LB_SENT_TO_RELAY,
    LB_SENT_OVER_CIRCUIT, /* to its destination, like the next */
    LB_SENT_ON_TREE,
} lb_frame_way;

typedef struct lb_frame_buffer {
    STAILQ_ENTRY(lb_frame_buffer) next;
    lb_frame frame;
    lb_frame_way sent; /* set only while its origin keeps it */
    bool is_reusable;
    uint8_t bytes[];
} lb_frame_buffer;
typedef STAILQ_HEAD(lb_frame_queue, lb_frame_buffer) lb_frame_queue;

lb_frame_buffer *lb_frame_buffer_new(const lb_frame *frame);
/* The same, with `bytes` as they are on the wire, the header included. */
lb_frame_buffer *lb_frame_buffer_as_sent(const lb_frame *frame);

/* Keeps a buffer for another frame if it can. Where speed does not matter, free() will do too. */
void lb_frame_buffer_free(lb_frame_buffer *buffer);
void lb_frame_buffers_free_spares(void);

void lb_frame_queue_clear(lb_frame_queue *buffers);
size_t lb_frame_queue_length(const lb_frame_queue *buffers); /* It walks the queue. */
