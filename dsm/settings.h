/* From a program's options and the environment to the settings in force. */
#pragma once

#include "common/clock.h"
#include "common/error.h"
#include "dsm/lambdabed/dsm.h"

typedef struct {
    lambdabed_dsm_options options;
    lb_time patience; /* with a rank that is silent; 0 is for ever */
} lb_dsm_settings;

/* `given` may be NULL. */
bool lb_dsm_settle(const lambdabed_dsm_options *given, lb_dsm_settings *settings, lb_error *error);
