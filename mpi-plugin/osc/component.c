/* Making and freeing windows, and keeping them all going. */
#include "mpi-plugin/osc/window.h"

#include "ompi/mca/osc/base/base.h"

#include "common/log.h"
#include "common/memory.h"
#include "mpi-plugin/mca/enabled.h"
#include "mpi-plugin/mca/parameter_names.h"

#define PRIORITY 110 /* above "rdma" */

pthread_mutex_t lb_osc_mutex = PTHREAD_MUTEX_INITIALIZER;
size_t lb_osc_max_buffered = 4 * 1024 * 1024;
static LIST_HEAD(, lb_window) windows;

static int progress(void)
{
    if (pthread_mutex_trylock(&lb_osc_mutex) != 0)
        return 0;
    int count = 0;
    lb_window *window = NULL;
    LIST_FOREACH (window, &windows, next)
        count += lb_window_serve(window) + lb_window_finish_transfers(window);
    pthread_mutex_unlock(&lb_osc_mutex);
    return count;
}

/* Commands carry whole addresses, so attached memory needs no record. */
static int attach(ompi_win_t *win, void *base, size_t size)
{
    (void)base;
    (void)size;
    return lb_window_of(win)->dynamic ? OMPI_SUCCESS : OMPI_ERR_RMA_FLAVOR;
}

static int detach(ompi_win_t *win, const void *base)
{
    return attach(win, (void *)base, 0);
}

static void dispose(lb_window *window)
{
    if (window->comm)
        ompi_comm_free(&window->comm);
    free(window->allocated);
    free(window->extents);
    free(window->peers);
    free(window);
}

static int free_window(ompi_win_t *win)
{
    lb_window *window = lb_window_of(win);
    int status = window->module.osc_fence(MPI_MODE_NOSUCCEED, win);
    lb_window_wait(&window->transfer_count, 0);
    pthread_mutex_lock(&lb_osc_mutex);
    LIST_REMOVE(window, next);
    pthread_mutex_unlock(&lb_osc_mutex);
    ompi_request_cancel(window->listening);
    ompi_request_wait(&window->listening, MPI_STATUS_IGNORE);
    dispose(window);
    return status;
}

static int query(ompi_win_t *win, void **base, size_t size, int unit, ompi_communicator_t *comm,
                 opal_info_t *info, int flavour)
{
    (void)win;
    (void)base;
    (void)size;
    (void)unit;
    (void)comm;
    (void)info;
    return flavour != MPI_WIN_FLAVOR_SHARED && lb_plugins_enabled() ? PRIORITY : -1;
}

/* Open MPI's "sm" serves allocated windows inside one host, with no help from the target. We
 * hand such windows to it, for if we declined them, "rdma" would get them. */
static const ompi_osc_base_component_t *shared_memory_component(void)
{
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH (item, &ompi_osc_base_framework.framework_components,
                       mca_base_component_list_item_t)
        if (strcmp(item->cli_component->mca_component_name, "sm") == 0)
            return (const ompi_osc_base_component_t *)item->cli_component;
    return NULL;
}

static int share_extents(lb_window *window, ompi_communicator_t *comm, lb_extent own)
{
    int status = ompi_comm_dup(comm, &window->comm);
    if (status != OMPI_SUCCESS)
        return status;
    return window->comm->c_coll->coll_allgather(&own, sizeof own, MPI_BYTE, window->extents,
                                                sizeof own, MPI_BYTE, window->comm,
                                                window->comm->c_coll->coll_allgather_module);
}

static int create_window(ompi_win_t *win, void **base, size_t size, int unit,
                         ompi_communicator_t *comm, opal_info_t *info, int flavour, int *model)
{
    const ompi_osc_base_component_t *shared = shared_memory_component();
    if (shared && shared->osc_query(win, base, size, unit, comm, info, flavour) >= 0)
        return shared->osc_select(win, base, size, unit, comm, info, flavour, model);
    lb_window *window = lb_calloc(1, sizeof *window);
    window->ranks = ompi_comm_size(comm);
    window->dynamic = flavour == MPI_WIN_FLAVOR_DYNAMIC;
    window->extents = lb_calloc((size_t)window->ranks, sizeof(lb_extent));
    window->peers = lb_calloc((size_t)window->ranks, sizeof(lb_osc_peer));
    TAILQ_INIT(&window->transfers);
    TAILQ_INIT(&window->arrivals);
    TAILQ_INIT(&window->lock_queue);
    if (flavour == MPI_WIN_FLAVOR_ALLOCATE)
        *base = window->allocated = calloc(size ? size : 1, 1);
    lb_extent own = {window->dynamic ? 0 : (uintptr_t)*base, size, (uint64_t)unit};
    int status = flavour == MPI_WIN_FLAVOR_ALLOCATE && !*base ? MPI_ERR_NO_MEM
                                                              : share_extents(window, comm, own);
    if (status != OMPI_SUCCESS) {
        dispose(window);
        return status;
    }
    window->module = (ompi_osc_base_module_t){
        .osc_win_attach = attach, .osc_win_detach = detach, .osc_free = free_window};
    lb_window_add_operations(&window->module);
    lb_window_add_epochs(&window->module);
    win->w_osc_module = &window->module;
    *model = MPI_WIN_UNIFIED;
    pthread_mutex_lock(&lb_osc_mutex);
    lb_window_listen(window);
    LIST_INSERT_HEAD(&windows, window, next);
    pthread_mutex_unlock(&lb_osc_mutex);
    lb_debug("a window of %zu bytes is made among %d ranks", size, window->ranks);
    return opal_progress_register(progress);
}

static int register_parameters(void)
{
    int index = mca_base_var_register(
        "ompi", "osc", "lambda", "max_buffered",
        "Bytes of one-sided operations that a rank may have under way in a window before it waits",
        MCA_BASE_VAR_TYPE_SIZE_T, NULL, 0, 0, OPAL_INFO_LVL_5, MCA_BASE_VAR_SCOPE_LOCAL,
        &lb_osc_max_buffered);
    return index < 0 ? index : OMPI_SUCCESS;
}

static int init(bool progress_threads, bool mpi_threads)
{
    (void)progress_threads;
    (void)mpi_threads;
    lb_error error;
    if (lb_plugins_enabled() && !lb_check_spelling("osc", &error)) {
        lb_log("osc lambda: %s", error.text);
        ompi_rte_abort(1, NULL);
    }
    return OMPI_SUCCESS;
}

static int finalize(void)
{
    opal_progress_unregister(progress);
    return OMPI_SUCCESS;
}

OMPI_DECLSPEC const ompi_osc_base_component_t mca_osc_lambda_component = {
    .osc_version = {OMPI_OSC_BASE_VERSION_3_0_0, .mca_component_name = "lambda",
                    MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                          OMPI_RELEASE_VERSION),
                    .mca_register_component_params = register_parameters},
    .osc_init = init,
    .osc_query = query,
    .osc_select = create_window,
    .osc_finalize = finalize,
};
