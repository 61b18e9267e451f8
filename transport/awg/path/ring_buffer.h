/* The sender's view of one queue in the board's memory: a ring buffer in which frames lie until
 * their receiver has consumed them. No I/O.
 *
 * A frame is always in one piece, so one that does not fit at the end goes to the start. The
 * queue can move to another region while frames are still in the old one, which is then called
 * retired. */
#pragma once

#include "transport/awg/ring/replica.h"
#include "transport/wire/frame_buffer.h"

typedef struct lb_queued_frame {
    STAILQ_ENTRY(lb_queued_frame) next;
    uint32_t sequence, offset, size;
    lb_frame_buffer *copy; /* or NULL */
} lb_queued_frame;

typedef struct {
    lb_region region;
    lb_region retired;     /* of size 0 if there is none */
    size_t retired_frames; /* so many of the first frames are in it */
    STAILQ_HEAD(, lb_queued_frame) frames;
    uint32_t head, tail, used; /* in the region */
    uint32_t unrequested;      /* bytes added since the last request for an acknowledgement */
} lb_ring_buffer;

void lb_ring_buffer_init(lb_ring_buffer *queue);

/* Forgets all frames, and adds their copies to the list, or frees them if that is NULL. */
void lb_ring_buffer_clear(lb_ring_buffer *queue, lb_frame_queue *copies);

/* The size of the largest frame that fits now. */
size_t lb_ring_buffer_room(const lb_ring_buffer *queue);

/* Takes over the copy, and returns the frame's offset in the memory. */
uint32_t lb_ring_buffer_add(lb_ring_buffer *queue, uint32_t sequence, uint32_t size,
                            lb_frame_buffer *copy);

/* Whether to request an acknowledgement now; if so, it counts as requested. Unless it is
 * `urgent`, that is only once a quarter of the queue waits for one, since replies carry them for
 * free. */
bool lb_ring_buffer_take_ack_request(lb_ring_buffer *queue, bool urgent);

/* The receiver has consumed the frames before this number. */
void lb_ring_buffer_consumed(lb_ring_buffer *queue, uint32_t sequence);

/* Later frames go to another region. Not while one is retired. */
void lb_ring_buffer_move(lb_ring_buffer *queue, lb_region region);

/* The retired region, once no frame is left in it; or else one of size 0. */
lb_region lb_ring_buffer_take_retired(lb_ring_buffer *queue);
