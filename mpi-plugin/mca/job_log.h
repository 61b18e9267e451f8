/* Inside a cluster, notes facts about this rank for the run report. Elsewhere, does nothing. */
#pragma once

#include <jansson.h>

/* Appends the facts to the job log, and releases them. lb_job_log_append describes them. */
void lb_rank_log_facts(json_t *facts);
