#include "opal_config.h"

#include "mpi-plugin/mca/parameter_names.h"

#include <strings.h>

#include "opal/mca/base/mca_base_vari.h"
#include "opal/util/argv.h"
#include "opal/util/opal_environ.h"

#include "common/memory.h"
#include "common/printable.h"
#include "common/suggest.h"

#define COMPONENT "lambda"
#define VARIABLE_PREFIX "OMPI_MCA_"

/* What follows our prefix, even a misspelt one; or NULL in a name that is another's. */
static const char *own_part(const char *framework, const char *name)
{
    if (strncasecmp(name, framework, strlen(framework)) != 0 || name[strlen(framework)] != '_')
        return NULL;
    const char *start = name + strlen(framework) + 1;
    size_t length = strcspn(start, "_-");
    char *component = lb_format("%.*s", (int)length, start);
    bool ours = lb_suggest(component, (const char *[]){COMPONENT}, 1);
    free(component);
    return ours ? start + length + (start[length] != '\0') : NULL;
}

static bool check_name(const char *framework, const char *name, const char *place, lb_error *error)
{
    lb_suggestion near = {.typed = own_part(framework, name)};
    int index = 0;
    if (!near.typed || mca_base_var_find_by_name(name, &index) == OPAL_SUCCESS)
        return true;
    char *prefix = lb_format("%s_" COMPONENT "_", framework);
    const mca_base_var_t *known = NULL;
    for (index = 0; index < mca_base_var_get_count(); index++)
        if (mca_base_var_get(index, &known) == OPAL_SUCCESS &&
            strncmp(known->mbv_full_name, prefix, strlen(prefix)) == 0)
            lb_suggestion_offer(&near, known->mbv_full_name + strlen(prefix));
    free(prefix);
    lb_bad_input(error, "there is no parameter %s, which is set %s", LB_SHOWN(name), place);
    if (near.best)
        return lb_bad_input(error, "%s; did you mean %s_" COMPONENT "_%s?", error->text, framework,
                            near.best);
    return lb_bad_input(error, "%s; `ompi_info --param %s lambda --level 9` lists ours",
                        error->text, framework);
}

/* mpirun passes --mca on in the environment. */
static bool check_environment(const char *framework, lb_error *error)
{
    bool ok = true;
    for (char **variable = environ; *variable && ok; variable++) {
        if (strncmp(*variable, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) != 0)
            continue;
        const char *start = *variable + strlen(VARIABLE_PREFIX);
        char *name = lb_format("%.*s", (int)strcspn(start, "="), start);
        ok = check_name(framework, name, "by --mca or in the environment", error);
        free(name);
    }
    return ok;
}

static bool check_file(const char *framework, const char *path, lb_error *error)
{
    opal_list_t settings;
    OBJ_CONSTRUCT(&settings, opal_list_t);
    mca_base_parse_paramfile(path, &settings);
    char *place = lb_format("in %s", LB_SHOWN_PATH(path));
    bool ok = true;
    mca_base_var_file_value_t *setting = NULL;
    OPAL_LIST_FOREACH (setting, &settings, mca_base_var_file_value_t)
        ok = ok && check_name(framework, setting->mbvfv_var, place, error);
    free(place);
    OPAL_LIST_DESTRUCT(&settings);
    return ok;
}

static bool check_file_list(const char *framework, const char *list, lb_error *error)
{
    char *paths = list ? lb_strdup(list) : NULL;
    bool ok = true;
    for (char *rest = paths; rest && ok;) {
        const char *path = strsep(&rest, ",:");
        ok = access(path, R_OK) < 0 || check_file(framework, path, error);
    }
    free(paths);
    return ok;
}

/* Open MPI keeps what it read from files to itself, but lists the files in parameters. */
static bool check_files(const char *framework, const char *parameter, lb_error *error)
{
    int index = 0;
    char **list = NULL;
    return mca_base_var_find_by_name(parameter, &index) != OPAL_SUCCESS ||
           mca_base_var_get_value(index, &list, NULL, NULL) != OPAL_SUCCESS || !list ||
           check_file_list(framework, *list, error);
}

bool lb_check_spelling(const char *framework, lb_error *error)
{
    if (!check_environment(framework, error)) {
        /* If the variable came from a file, the error names that instead. */
        check_file_list(framework, getenv(LB_TUNE_FILES_VARIABLE), error);
        return false;
    }
    return check_files(framework, "mca_base_param_files", error) &&
           check_files(framework, "mca_base_envar_file_prefix", error) && /* --tune */
           check_files(framework, "mca_base_override_param_file", error);
}
