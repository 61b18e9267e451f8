/* All that comparisons know of Open MPI: how its MCA parameters are named and set. */
#pragma once

#include "common/strv.h"

/* The environment variable with this prefix and a parameter's name sets the parameter. */
#define LB_MCA_VARIABLE_PREFIX "OMPI_MCA_"

/* Patterns for fnmatch with FNM_EXTMATCH: the variables that configure the MPI library, and the
 * parameters of the AWG path. */
#define LB_MCA_VARIABLES "@(" LB_MCA_VARIABLE_PREFIX "*|PMIX_MCA_*)"
#define LB_MCA_AWG_PARAMETERS "btl_lambda_awg_*"

/* Whether the command sets the parameter itself, by an option or a variable. */
bool lb_mca_is_set_by(const lb_strv *command, const char *parameter);

/* Whether the command or this process's environment keeps our BTL from choosing a codec by measured
 * times. It is false in case of doubt. */
bool lb_mca_fixes_codec(const lb_strv *command);

/* Whether ranks read the parameter. Any other may act in mpirun alone. */
bool lb_mca_acts_in_ranks(const char *parameter);

/* The name of the BTL that the parameter belongs to, or NULL. The caller frees it. */
char *lb_mca_btl_of(const char *parameter);
