/* The BTL "lambda": thin glue between Open MPI's byte transfer layer and the transport. Open
 * MPI's ob1 matches messages and cuts them into fragments. Each fragment becomes one message of
 * the transport, which decides on compression and path. */
#pragma once

#include "opal_config.h"

#include "opal/mca/btl/btl.h"

#include "common/abi/request_page.h"
#include "transport/transport.h"

OPAL_DECLSPEC extern mca_btl_base_component_t mca_btl_lambda_component;

/* component.c */
extern lb_transport *lb_btl_transport;       /* NULL outside MPI_Init ... MPI_Finalize */
extern lb_request_page *lb_btl_request_page; /* NULL outside a submitted job */
int lb_btl_progress(void);
int lb_btl_finalize(mca_btl_base_module_t *module);

/* Prints the error and ends the job. Going on without this BTL would measure another one. */
_Noreturn void lb_btl_abort(const lb_error *error);

/* module.c. An endpoint is a transport's peer. */
extern mca_btl_base_module_t lb_btl_module;
void lb_btl_receive(void *context, lb_peer *from, const lb_message *message);

/* counters.c */
void lb_btl_register_counters(void);
void lb_btl_close_and_record(lb_transport *transport);

/* parameters.c */
extern bool lb_btl_sizes_fragments;       /* by their path; or else they all have max_send_size */
extern bool lb_btl_sizes_first_fragments; /* or else they keep to the eager limits */
int lb_btl_register_parameters(void);
bool lb_btl_configure(lb_transport_config *config, lb_time *spin, lb_error *error);

/* peers.c */
bool lb_btl_publish_address(lb_error *error);
void lb_btl_forget_peers(void);
int lb_btl_add_procs(mca_btl_base_module_t *module, size_t count, struct opal_proc_t **procs,
                     struct mca_btl_base_endpoint_t **endpoints, struct opal_bitmap_t *reachable);
int lb_btl_del_procs(mca_btl_base_module_t *module, size_t count, struct opal_proc_t **procs,
                     struct mca_btl_base_endpoint_t **endpoints);
