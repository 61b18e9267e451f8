/* The rank's part in a job that the gang scheduler runs. In any other job these do nothing. */
#pragma once

#include <jansson.h>

void lb_gang_before_init(void);

/* Returns in a turn of the job's, once all ranks have come. */
void lb_gang_after_init(void);

/* Returns new facts for the ledger, perhaps none. */
json_t *lb_gang_before_finalize(void);
