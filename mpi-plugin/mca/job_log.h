/* Inside a cluster, notes facts about this rank for the run report. Elsewhere, does nothing. */
#pragma once

#include <jansson.h>

/* Releases the facts, which are as lb_job_log_append takes them. */
void lb_rank_log_facts(json_t *facts);
