/* Open MPI loads every plugin that is installed. Outside a lambdabed cluster ours take part only in
 * jobs that name the BTL, so that installing them changes nobody else's. */
#pragma once

#include <stdbool.h>

bool lb_plugins_enabled(void);
