/* Finds out whether another machine has the same folder as this one, and not just one of the same
 * name, such as its own /tmp. It puts a file there for a moment, and asks the machine to look. */
#pragma once

#include "testbed/spread/message.h"

typedef enum {
    LB_FOLDER_SHARED,
    LB_FOLDER_APART,
    LB_FOLDER_UNTESTED, /* It cannot be written to, or the machine is lost. */
} lb_sharing;

lb_sharing lb_sharing_test(int socket, const char *folder);

/* For the other side, and an LB_PEER_MARK. */
void lb_sharing_answer(int socket, const lb_peer_message *question);
