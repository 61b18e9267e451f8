/* The part of `explain` that is about circuits which end at packet switches. */
#pragma once

#include "controller/optical/switching.h"

/* The names of the links over circuits from one host to the other, or NULL if none lead there. */
json_t *lb_explain_switched_links(const lb_switching *switching, lb_host_pair hosts);

/* Why a message of this size takes circuits, or why it does not. */
json_t *lb_explain_switched_reason(const lb_switching *switching, lb_host_pair hosts,
                                   uint64_t size);
