/* The MCA parameters, and the transport's configuration that follows from them. */
#include "mpi-plugin/btl.h"

#include <strings.h>

#include "opal/mca/btl/base/base.h"

#include "common/memory.h"
#include "common/routes.h"

/* Choices are strings, checked below: given a bad value for an enumeration, Open MPI would warn
 * and carry on with the default, and the run would measure something else. */
static char *compress;
static char *path;
static char *include;
static char *exclude;
static size_t window;

static const struct {
    const char *name;
    char **text; /* either this and its default, */
    const char *default_text;
    size_t *size; /* or this and its default */
    size_t default_size;
    const char *help;
} parameters[] = {
    {"compress", &compress, "auto", .help = "Compression: auto, off or zlib"},
    {"path", &path, "auto",
     .help = "Way of large messages: auto (circuits where the controller has routes) or tree"},
    {"if_include", &include,
     .help = "Interfaces to use, as names or subnets: eth0,10.1.0.0/16 (default: all)"},
    {"if_exclude", &exclude, .help = "Interfaces not to use, as names or subnets"},
    {"window", .size = &window,
     .help = "Bytes of relayed frames that a rank may have on their way, from 128k to 256m "
             "(0: by the size of the job)"},
};

int lb_btl_register_parameters(void)
{
    mca_base_component_t *component = &mca_btl_lambda_component.btl_version;
    for (size_t i = 0; i < LB_COUNT(parameters); i++) {
        bool is_text = parameters[i].text;
        if (is_text)
            *parameters[i].text = (char *)parameters[i].default_text;
        else
            *parameters[i].size = parameters[i].default_size;
        int index = mca_base_component_var_register(
            component, parameters[i].name, parameters[i].help,
            is_text ? MCA_BASE_VAR_TYPE_STRING : MCA_BASE_VAR_TYPE_SIZE_T, NULL, 0, 0,
            OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY,
            is_text ? (void *)parameters[i].text : (void *)parameters[i].size);
        if (index < 0)
            return index;
    }
    return mca_btl_base_param_register(component, &lb_btl_module);
}

/* Finds the value among choices such as "auto, tree". */
static bool choose(const char *name, const char *value, const char *choices, int *choice,
                   lb_error *error)
{
    *choice = 0;
    for (const char *at = choices; value && *at; at += strspn(at, ", "), ++*choice) {
        size_t size = strcspn(at, ",");
        if (strlen(value) == size && strncasecmp(value, at, size) == 0)
            return true;
        at += size;
    }
    return lb_refuse(error, "btl_lambda_%s is \"%s\"; in this version it is one of: %s", name,
                     value ? value : "", choices);
}

static bool in_range(const char *name, size_t value, size_t least, size_t most, lb_error *error)
{
    return (value >= least && value <= most) ||
           lb_refuse(error, "btl_lambda_%s is %zu; it must be from %zu to %zu bytes", name, value,
                     least, most);
}

bool lb_btl_configure(lb_transport_config *config, lb_error *error)
{
    static const lb_codec codecs[] = {LB_CODEC_ZLIB, LB_CODEC_NONE, LB_CODEC_ZLIB};
    int codec = 0;
    int tree_only = 0;
    if (!choose("compress", compress, "auto, off, zlib", &codec, error) ||
        !choose("path", path, "auto, tree", &tree_only, error) ||
        (window && !in_range("window", window, LB_MIN_WINDOW, LB_MAX_WINDOW, error)) ||
        !in_range("eager_limit", lb_btl_module.btl_eager_limit, 256, LB_MAX_BODY, error) ||
        !in_range("max_send_size", lb_btl_module.btl_max_send_size, 256, LB_MAX_BODY, error))
        return false;
    config->codec = codecs[codec];
    config->control = tree_only ? NULL : getenv(LB_CONTROL_VARIABLE);
    config->include = include;
    config->exclude = exclude;
    config->window = window;
    return true;
}
