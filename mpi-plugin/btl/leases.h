/* What the BTL exports to the coll component, which is a library of its own: the transport's leases
 * (transport/leases.h). */
#pragma once

#include "common/abi/request_page.h"
#include "transport/leases.h"

#define LB_BTL_LEASES_SYMBOL "lb_btl_leases"

typedef struct {
    lb_transport *const *transport;       /* points to NULL if the job does not use the BTL */
    lb_request_page *const *request_page; /* points to NULL outside a submitted job */
    __typeof__(lb_transport_lease_offer) *offer;
    __typeof__(lb_transport_change_leases) *change;
    __typeof__(lb_transport_lease_state) *state;
    __typeof__(lb_transport_has_arrived) *has_arrived;
} lb_btl_lease_calls;
