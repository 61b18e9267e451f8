#include "opal_config.h"

#include "mpi-plugin/mca/enabled.h"

#include <string.h>

#include "opal/mca/btl/base/base.h"

#include "common/abi/routes.h"

#if OPAL_MAJOR_VERSION != 4 || OPAL_MINOR_VERSION != 1
#error                                                                                             \
    "The plugins use the internal interfaces of Open MPI 4.1; these headers are of another version"
#endif

bool lb_plugins_enabled(void)
{
    const char *selection = opal_btl_base_framework.framework_selection;
    if (selection && strstr(selection, "lambda"))
        return selection[0] != '^';
    return getenv(LB_CONTROL_VARIABLE);
}
