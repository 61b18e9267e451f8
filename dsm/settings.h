/* The settings in force. Each comes from the program's options, or else from its LAMBDABED_DSM_
 * variable, or else is the default. */
#pragma once

#include "common/clock.h"
#include "common/error.h"
#include "dsm/lambdabed/dsm.h"

typedef struct {
    lambdabed_dsm_options options;
    lb_time timeout; /* for a rank that is silent, from LAMBDABED_DSM_PATIENCE; 0 for none */
} lb_dsm_settings;

/* `given` may be NULL. */
bool lb_dsm_settings_resolve(const lambdabed_dsm_options *given, lb_dsm_settings *settings,
                             lb_error *error);
