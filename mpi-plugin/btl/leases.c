#include "mpi-plugin/btl/btl.h"

#include "mpi-plugin/btl/leases.h"

OPAL_DECLSPEC const lb_btl_lease_calls lb_btl_leases = {
    .transport = &lb_btl_transport,
    .request_page = &lb_btl_request_page,
    .offer = lb_transport_lease_offer,
    .change = lb_transport_change_leases,
    .state = lb_transport_lease_state,
    .has_arrived = lb_transport_has_arrived,
};
