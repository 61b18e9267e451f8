/* The coll component "lambda": its parameter, and the communicators that it serves. */
#include "mpi-plugin/coll/module.h"

#include <dlfcn.h>
#include <strings.h>

#include "ompi/communicator/communicator.h"

#include "common/log.h"
#include "common/printable.h"
#include "mpi-plugin/coll/schedule.h"
#include "mpi-plugin/coll/scratch.h"
#include "mpi-plugin/compat/compat.h"
#include "mpi-plugin/mca/enabled.h"
#include "mpi-plugin/mca/parameter_names.h"

#define PRIORITY 36 /* just above that of `han`, which in Open MPI 5 is above `tuned` */

OMPI_DECLSPEC extern mca_coll_base_component_t mca_coll_lambda_component;

static char *circuits;

/* It is a string, since Open MPI would only warn of a bad value for an enumeration. */
static int register_parameters(void)
{
    circuits = "off";
    int index = mca_base_component_var_register(
        &mca_coll_lambda_component.collm_version, "circuits",
        "Whether large collectives lease optical circuits: auto, where that is quicker, or off. A "
        "cluster whose plan offers leases sets it to auto",
        MCA_BASE_VAR_TYPE_STRING, NULL, 0, 0, OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY,
        &circuits);
    return index < 0 ? index : OMPI_SUCCESS;
}

static bool is(const char *word)
{
    return circuits && strcasecmp(circuits, word) == 0;
}

static bool check_parameters(lb_error *error)
{
    return lb_check_spelling("coll", error) &&
           (is("auto") || is("off") ||
            lb_bad_input(error, "coll_lambda_circuits is \"%s\"; it is one of: auto, off",
                         LB_SHOWN(circuits ? circuits : "")));
}

/* A user who picks Open MPI's algorithms by hand wants to run those. */
static bool has_chosen_algorithms(void)
{
    int index = 0;
    const bool *value = NULL;
    return mca_base_var_find_by_name("coll_tuned_use_dynamic_rules", &index) == OPAL_SUCCESS &&
           mca_base_var_get_value(index, &value, NULL, NULL) == OPAL_SUCCESS && value && *value;
}

static int init(bool progress_threads, bool mpi_threads)
{
    (void)progress_threads;
    (void)mpi_threads;
    lb_error error;
    if (lb_plugins_enabled() && !check_parameters(&error)) {
        lb_log("coll lambda: %s", error.text);
        ompi_rte_abort(1, NULL);
    }
    return OMPI_SUCCESS;
}

static mca_coll_base_module_t *query(ompi_communicator_t *comm, int *priority)
{
    if (!is("auto") || has_chosen_algorithms() || OMPI_COMM_IS_INTER(comm) ||
        ompi_comm_size(comm) >= 1 << LB_MAX_DIMENSIONS ||
        !ompi_group_have_remote_peers(comm->c_local_group))
        return NULL;
    const lb_btl_lease_calls *leases = dlsym(RTLD_DEFAULT, LB_BTL_LEASES_SYMBOL);
    *priority = PRIORITY;
    return leases && *leases->transport ? lb_coll_module_new(leases) : NULL;
}

static int close_component(void)
{
    lb_coll_scratch_clear();
    return OMPI_SUCCESS;
}

mca_coll_base_component_t mca_coll_lambda_component = {
    .collm_version = {LB_COLL_BASE_VERSION, .mca_component_name = "lambda",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION),
                      .mca_close_component = close_component,
                      .mca_register_component_params = register_parameters},
    .collm_init_query = init,
    .collm_comm_query = query,
};
