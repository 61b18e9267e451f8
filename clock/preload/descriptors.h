/* What the library knows of the process's descriptors, and its own ones among them. */
#pragma once

#include "clock/preload/self.h"

typedef enum {
    LB_DESCRIPTOR_UNKNOWN,
    LB_DESCRIPTOR_FILE, /* never blocks; so too one that is not open */
    LB_DESCRIPTOR_NETWORK,
    LB_DESCRIPTOR_SOCKET, /* of another family than IPv4 */
    LB_DESCRIPTOR_PIPE,
    LB_DESCRIPTOR_OTHER, /* a terminal, an eventfd, ... */
    LB_DESCRIPTOR_HIDDEN,
} lb_descriptor_kind;

lb_descriptor_kind lb_descriptor_kind_of(int fd);
bool lb_descriptor_blocks(int fd);

/* Differs whenever the number has been closed since. */
uint32_t lb_descriptor_generation(int fd);

/* Moves a descriptor of the library's to a high number, which it keeps in *holder. The program can
 * neither close nor replace it, and it is closed on exec. False if `fd` is negative. */
bool lb_descriptor_hide(int fd, int *holder);
void lb_descriptor_close_hidden(int *holder);

/* In the child of a fork, where other threads' descriptors have no owner. */
void lb_descriptors_drop_other_threads(void);

long lb_close_descriptor(int fd);
long lb_on_close_range(const lb_call *call);
long lb_on_duplicate(const lb_call *call);
