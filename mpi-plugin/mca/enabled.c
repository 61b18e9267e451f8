#include "opal_config.h"

#include "mpi-plugin/mca/enabled.h"

#include <string.h>

#include "opal/mca/btl/base/base.h"

#include "common/abi/routes.h"

bool lb_plugins_enabled(void)
{
    const char *selection = opal_btl_base_framework.framework_selection;
    if (selection && strstr(selection, "lambda"))
        return selection[0] != '^';
    return getenv(LB_CONTROL_VARIABLE);
}
