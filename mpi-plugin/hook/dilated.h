/* What a rank does differently in a dilated cluster, whichever BTL it uses. */
#pragma once

#include "common/dilation.h"

/* NULL unless this process is dilated. */
const lb_dilation_functions *lb_dilation(void);

/* At the end of MPI_Init, and at the start of MPI_Finalize. */
void lb_dilated_begin(void);
void lb_dilated_end(void);
