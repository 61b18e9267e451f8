/* Stands in for the one header of PRRTE that Debian does not install. PMIx's configuration already
 * says what the system has, so this adds only what PRRTE's other headers ask besides. The layout of
 * PRRTE's structures depends on none of it. */
#ifndef PRTE_CONFIG_H
#define PRTE_CONFIG_H

#include <prte_version.h>

#include "src/include/pmix_config.h"

#define PRTE_MAJOR_VERSION PRTE_VERSION_MAJOR
#define PRTE_MINOR_VERSION PRTE_VERSION_MINOR
#define PRTE_RELEASE_VERSION PRTE_VERSION_RELEASE

#define PRTE_ATOMIC_C11 1
#define PRTE_C_HAVE_VISIBILITY 1
#define PRTE_HAVE_ATTRIBUTE_VISIBILITY 1

#include "prte_config_bottom.h"

#endif
