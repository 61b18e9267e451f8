/* The BTL "lambda": thin glue between Open MPI's byte transfer layer and the transport. */
#pragma once

#include "opal_config.h"

#if OPAL_MAJOR_VERSION != 4 || OPAL_MINOR_VERSION != 1
#error                                                                                             \
    "This BTL uses the internal interfaces of Open MPI 4.1, and these headers are of another version"
#endif

#include "opal/mca/btl/btl.h"

#include "transport/transport.h"

OPAL_MODULE_DECLSPEC extern mca_btl_base_component_t mca_btl_lambda_component;

/* btl_component.c */
extern lb_transport *lb_btl_transport; /* NULL outside MPI_Init ... MPI_Finalize */
int lb_btl_finalize(mca_btl_base_module_t *module);

/* Says why and ends the job. Going on without this BTL would give numbers of another one. */
_Noreturn void lb_btl_abort(const lb_error *error);

/* btl_module.c */
extern mca_btl_base_module_t lb_btl_module;
void lb_btl_receive(void *context, lb_peer *from, const lb_message *message);

/* btl_rdma.c */
#define LB_BTL_RDMA_TAG MCA_BTL_TAG_MAX /* one beyond those that Open MPI can hand out */
extern mca_btl_base_module_t lb_btl_rdma_module;
void lb_btl_rdma_receive(lb_peer *from, const lb_message *message);

/* btl_counters.c */
void lb_btl_register_counters(void);
void lb_btl_record_counters(const lb_counters *values);

/* btl_parameters.c */
int lb_btl_register_parameters(void);
bool lb_btl_configure(lb_transport_config *config, lb_time *spin, lb_error *error);

/* btl_peers.c */
lb_peer *lb_btl_peer_of(struct mca_btl_base_endpoint_t *endpoint);
bool lb_btl_publish_card(lb_error *error);
int lb_btl_add_procs(mca_btl_base_module_t *module, size_t count, struct opal_proc_t **procs,
                     struct mca_btl_base_endpoint_t **endpoints, struct opal_bitmap_t *reachable);
int lb_btl_del_procs(mca_btl_base_module_t *module, size_t count, struct opal_proc_t **procs,
                     struct mca_btl_base_endpoint_t **endpoints);
