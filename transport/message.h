/* What the transport's user sends and receives. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t tag;
    const uint8_t *head; /* the user's own header, at most LB_MAX_HEAD bytes; never compressed */
    size_t head_size;
    const uint8_t *body; /* at most LB_MAX_BODY bytes */
    size_t body_size;
} lb_message;

/* Given a message that has all but its body, returns where that is to be written. If it
 * returns NULL or is not asked, the body is received directly behind the head. */
typedef uint8_t *lb_place_body(const lb_message *message);
