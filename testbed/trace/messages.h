/* Pairs each send of a recording with its receive. It goes through all threads in order of time,
 * and keeps only the messages that are under way. */
#pragma once

#include "testbed/trace/recording.h"

typedef struct {
    const lb_traced_thread *sender;
    const lb_traced_thread *receiver; /* NULL if it was never received */
    uint32_t to_rank;
    int32_t tag; /* negative inside a collective */
    uint64_t bytes;
    lb_time sent, received;
    lb_time receive_entered; /* when the call began that has received it */
} lb_traced_message;

typedef void lb_message_visitor(void *context, const lb_traced_message *message);

/* In order of receiving, and then the rest. */
void lb_recording_messages(const lb_recording *recording, lb_message_visitor *visit, void *context);
