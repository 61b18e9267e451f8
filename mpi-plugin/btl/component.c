/* The component's life, from MPI_Init to MPI_Finalize. */
#include "mpi-plugin/btl/btl.h"

#include "opal/util/proc.h"

#include "common/log.h"
#include "common/memory.h"
#include "mpi-plugin/btl/ob1.h"
#include "mpi-plugin/compat/compat.h"
#include "mpi-plugin/compat/sessions.h"
#include "mpi-plugin/mca/enabled.h"
#include "mpi-plugin/progress/idle.h"

lb_transport *lb_btl_transport;
lb_request_page *lb_btl_request_page;
static lb_time spin;

void lb_btl_abort(const lb_error *error)
{
    lb_log("btl lambda: %s", error->text);
    ompi_rte_abort(1, NULL);
    abort();
}

/* Peers close at different moments after the barrier at MPI's end, and that is no failure. */
static void on_failure(void *context, const lb_error *error)
{
    (void)context;
    if (!lb_sessions_are_ending())
        lb_btl_abort(error);
}

static mca_btl_base_module_t **init(int *count, bool progress_threads, bool mpi_threads)
{
    (void)progress_threads;
    (void)mpi_threads;
    *count = 0;
    if (!lb_plugins_enabled())
        return NULL;
    lb_transport_config config = {.name = {OPAL_PROC_MY_NAME.jobid, OPAL_PROC_MY_NAME.vpid},
                                  .receive = lb_btl_receive,
                                  .place = lb_ob1_place,
                                  .fail = on_failure};
    lb_error error;
    if (!lb_ompi_check_layouts(&error) || !lb_btl_configure(&config, &spin, &error))
        lb_btl_abort(&error);
    lb_btl_transport = lb_transport_open(&config, &error);
    if (!lb_btl_transport && ompi_process_info.num_procs == 1)
        return NULL; /* It needs no network, as for a program started alone on the head node. */
    if (!lb_btl_transport || !lb_btl_publish_address(&error))
        lb_btl_abort(&error);
    lb_info("rank %u has opened the transport", config.name.rank);
    /* Others' messages may pass through this rank, so it stays until all are done. */
    lb_sessions_watch((lb_session_watcher){.last_closing = lb_sessions_await_all});
    if (!lb_btl_request_page)
        lb_btl_request_page = lb_request_page_map();
    mca_btl_base_module_t **modules = lb_calloc(1, sizeof(mca_btl_base_module_t *));
    modules[0] = &lb_btl_module;
    *count = 1;
    return modules;
}

static int progress_transport(void)
{
    return lb_transport_progress(lb_btl_transport);
}

static void await_transport(lb_time longest)
{
    lb_transport_sleep(lb_btl_transport, longest);
}

/* This is not the component's btl_progress, which Open MPI would call in only every eighth pass of
 * a job on one host. */
int lb_btl_progress(void)
{
    return lb_btl_transport
               ? lb_idle_progress(&(lb_idler){progress_transport, await_transport}, spin)
               : 0;
}

int lb_btl_finalize(mca_btl_base_module_t *module)
{
    (void)module;
    if (!lb_btl_transport)
        return OPAL_SUCCESS;
    lb_idle_forget();
    lb_btl_close_and_record(lb_btl_transport);
    lb_btl_forget_peers();
    lb_btl_transport = NULL;
    return OPAL_SUCCESS;
}

mca_btl_base_component_t mca_btl_lambda_component = {
    .btl_version = {MCA_BTL_DEFAULT_VERSION("lambda"),
                    .mca_register_component_params = lb_btl_register_parameters},
    .btl_init = init,
};
