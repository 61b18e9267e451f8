#include "ompi_config.h"

#include "mpi-plugin/hook/provenance.h"

#include <fnmatch.h>

#include "ompi/mca/bml/bml.h"
#include "ompi/proc/proc.h"
#include "opal/mca/base/mca_base_var.h"

#include "common/memory.h"
#include "mpi-plugin/rank/setup.h"

/* Where the parameter's value is kept, or NULL. */
static const void *storage_of(const char *name)
{
    int index = 0;
    const void *value = NULL;
    return mca_base_var_find_by_name(name, &index) == OPAL_SUCCESS &&
                   mca_base_var_get_value(index, (void *)&value, NULL, NULL) == OPAL_SUCCESS
               ? value
               : NULL;
}

/* This includes the files that Open MPI looked for and did not find. */
static json_t *parameter_files(void)
{
    static const char *const lists[] = {"mca_base_param_files", "mca_base_override_param_file"};
    json_t *files = json_array();
    for (size_t i = 0; i < LB_COUNT(lists); i++) {
        char *const *value = storage_of(lists[i]);
        if (!value || !*value)
            continue;
        char *list = lb_strdup(*value);
        for (char *rest = list; rest;)
            json_array_append_new(files, json_string(strsep(&rest, ",:")));
        free(list);
    }
    return files;
}

/* A BTL may be loaded and yet lose every peer to another. */
static json_t *btls_in_use(void)
{
    json_t *names = json_object();
    size_t count = 0;
    ompi_proc_t **peers = ompi_proc_get_allocated(&count);
    for (size_t i = 0; peers && i < count; i++) {
        const mca_bml_base_endpoint_t *endpoint =
            peers[i]->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_BML];
        for (size_t k = 0; endpoint && k < endpoint->btl_send.arr_size; k++) {
            const mca_btl_base_module_t *btl = endpoint->btl_send.bml_btls[k].btl;
            json_object_set_new(names, btl->btl_component->btl_version.mca_component_name,
                                json_true());
        }
    }
    free((void *)peers);
    return names;
}

/* The switch that has to be on for a parameter to be read, if that is off. */
static const char *missing_switch(const char *name)
{
    static const char dynamic_rules[] = "coll_tuned_use_dynamic_rules";
    const bool *on = storage_of(dynamic_rules);
    return on && !*on &&
                   fnmatch("coll_tuned_@(*_algorithm*|dynamic_rules_filename)", name,
                           FNM_EXTMATCH) == 0
               ? dynamic_rules
               : NULL;
}

/* mpirun hands its --mca on as variables, so the variable has the value as it was written. Open MPI
 * withdraws the parameters of a component that it has not chosen. */
static json_t *parameter(const char *name)
{
    int index = 0;
    mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_ENV;
    bool loaded = mca_base_var_find_by_name(name, &index) == OPAL_SUCCESS &&
                  mca_base_var_get_value(index, NULL, &source, NULL) == OPAL_SUCCESS;
    char *variable = lb_format("OMPI_MCA_%s", name);
    bool overruled = source == MCA_BASE_VAR_SOURCE_OVERRIDE || source == MCA_BASE_VAR_SOURCE_SET;
    const char *value = overruled ? NULL : getenv(variable);
    free(variable);
    return json_pack("{so? sb ss*}", "value", json_string(value), "loaded", loaded, "needs",
                     missing_switch(name));
}

void lb_provenance_record(void)
{
    lb_rank_setup_record(OPAL_PROC_MY_NAME.jobid, OPAL_PROC_MY_NAME.vpid,
                         &(lb_setup_source){parameter, parameter_files, btls_in_use});
}
