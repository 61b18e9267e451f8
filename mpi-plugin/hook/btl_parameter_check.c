#include "ompi_config.h"

#include "mpi-plugin/hook/btl_parameter_check.h"

#include <string.h>

#include "opal/mca/base/mca_base_component_repository.h"
#include "opal/mca/btl/base/base.h"
#include "opal/mca/dl/base/base.h"

#include "common/abi/routes.h"
#include "common/log.h"
#include "mpi-plugin/compat/compat.h"
#include "mpi-plugin/mca/parameter_names.h"

/* NULL if the user's own component path lacks it. It stays loaded, as Open MPI keeps pointers to
 * its counters. */
static const mca_base_component_t *load_btl(void)
{
    opal_list_t *files = NULL;
    if (mca_base_component_repository_get_components(&opal_btl_base_framework, &files) !=
        OPAL_SUCCESS)
        return NULL;
    mca_base_component_repository_item_t *file = NULL;
    OPAL_LIST_FOREACH (file, files, mca_base_component_repository_item_t) {
        opal_dl_handle_t *library = NULL;
        void *component = NULL;
        if (strcmp(file->ri_name, "lambda") == 0 &&
            opal_dl_open(file->ri_path, true, true, &library, NULL) == OPAL_SUCCESS &&
            opal_dl_lookup(library, "mca_btl_lambda_component", &component, NULL) == OPAL_SUCCESS)
            return component;
    }
    return NULL;
}

static int btl_parameter_group(void)
{
    return mca_base_var_group_find("*", "btl", "lambda");
}

void lb_btl_parameter_check(void)
{
    if (!getenv(LB_CONTROL_VARIABLE) || btl_parameter_group() >= 0)
        return;
    const mca_base_component_t *btl = load_btl();
    if (!btl)
        return;
    btl->mca_register_component_params();
    lb_error error;
    if (!lb_check_spelling("btl", &error)) {
        lb_log("btl lambda: %s", error.text);
        ompi_rte_abort(1, NULL);
    }
    /* Otherwise the parameters would count as used by this job. */
    mca_base_var_group_deregister(btl_parameter_group());
}
