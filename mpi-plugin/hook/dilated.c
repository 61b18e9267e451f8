#include "ompi_config.h"

#include "mpi-plugin/hook/dilated.h"

#include <dlfcn.h>

#include "ompi/mca/pml/pml.h"
#include "opal/mca/btl/base/base.h"
#include "opal/util/proc.h"

#include "mpi-plugin/idle.h"

static const lb_dilation_functions *dilation;
static mca_pml_base_module_t usual;

const lb_dilation_functions *lb_dilation(void)
{
    if (!dilation)
        dilation = dlsym(RTLD_DEFAULT, LB_DILATION_API);
    return dilation && dilation->is_active() ? dilation : NULL;
}

static int count_activity(void)
{
    static _Thread_local unsigned seen;
    unsigned before = seen;
    seen = dilation->activity();
    return seen != before;
}

/* Stock tcp only ever polls. Charged for that, a rank that waits would wake the machine every few
 * emulated microseconds. */
static int rest_for_tcp(void)
{
    return lb_idle_progress(&(lb_idler){count_activity, dilation->await_polled}, 0);
}

/* A send through shared memory makes no system call, and would be seen too early. */
static int send_settled(const void *data, size_t count, struct ompi_datatype_t *type, int to,
                        int tag, mca_pml_base_send_mode_t mode, struct ompi_communicator_t *comm)
{
    dilation->settle();
    return usual.pml_send(data, count, type, to, tag, mode, comm);
}

static int isend_settled(const void *data, size_t count, struct ompi_datatype_t *type, int to,
                         int tag, mca_pml_base_send_mode_t mode, struct ompi_communicator_t *comm,
                         struct ompi_request_t **request)
{
    dilation->settle();
    return usual.pml_isend(data, count, type, to, tag, mode, comm, request);
}

static bool our_btl_rests(void)
{
    mca_btl_base_selected_module_t *each = NULL;
    OPAL_LIST_FOREACH (each, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t)
        if (strcmp(each->btl_component->btl_version.mca_component_name, "lambda") == 0)
            return true;
    return false;
}

void lb_dilated_begin(void)
{
    if (!our_btl_rests())
        lb_idle_begin(rest_for_tcp);
    usual = mca_pml;
    if (opal_process_info.num_local_peers > 0) {
        mca_pml.pml_send = send_settled;
        mca_pml.pml_isend = isend_settled;
    }
}

void lb_dilated_end(void)
{
    mca_pml.pml_send = usual.pml_send;
    mca_pml.pml_isend = usual.pml_isend;
    lb_idle_end();
}
