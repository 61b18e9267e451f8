/* Knows which rank each of UCX's endpoints leads to, and closes them without a deadlock. */
#pragma once

#include <ucp/api/ucp.h>

/* The rank in MPI_COMM_WORLD. */
uint32_t lb_endpoint_rank(ucp_ep_h endpoint);
