#include "mpi-plugin/launch/openmpi/ras/wireup.h"

#include "orte_config.h"

#include <string.h>

#include "opal/mca/base/mca_base_var.h"
#include "opal/mca/pmix/pmix.h"
#include "orte/mca/odls/odls.h"
#include "orte/runtime/orte_globals.h"
#include "orte/util/proc_info.h"

static orte_odls_base_module_get_add_procs_data_fn_t write_launch_message;
static opal_pmix_base_module_get_fn_t get;

/* NULL if there is no such parameter. */
static const void *value_of(const char *framework, const char *component, const char *name)
{
    const void *value = NULL;
    int index = mca_base_var_find("orte", framework, component, name);
    return index >= 0 && mca_base_var_get_value(index, &value, NULL, NULL) == OPAL_SUCCESS ? value
                                                                                           : NULL;
}

/* It is so unless the user has chosen another routing. */
static bool is_parent_of_all_daemons(void)
{
    char *const *routing = value_of("routed", NULL, NULL);
    const int *radix = value_of("routed", "radix", NULL);
    return routing && *routing && strcmp(*routing, "radix") == 0 && radix &&
           (int)orte_process_info.num_procs - 1 <= *radix;
}

/* Without a key, ORTE asks for the list of all that a process has published. */
static int get_nothing_of_daemons(const opal_process_name_t *process, const char *key,
                                  opal_list_t *options, opal_value_t **value)
{
    if (key || !process || process->jobid != ORTE_PROC_MY_NAME->jobid ||
        process->vpid == ORTE_PROC_MY_NAME->vpid)
        return get(process, key, options, value);
    *value = OBJ_NEW(opal_value_t);
    (*value)->type = OPAL_PTR;
    (*value)->data.ptr = OBJ_NEW(opal_list_t);
    return OPAL_SUCCESS;
}

static int write_without_addresses(opal_buffer_t *message, orte_jobid_t job)
{
    get = opal_pmix.get;
    if (is_parent_of_all_daemons())
        opal_pmix.get = get_nothing_of_daemons;
    int status = write_launch_message(message, job);
    opal_pmix.get = get;
    return status;
}

void lb_wireup_omit(void)
{
    write_launch_message = orte_odls.get_add_procs_data;
    orte_odls.get_add_procs_data = write_without_addresses;
}
