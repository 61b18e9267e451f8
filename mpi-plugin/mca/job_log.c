#include "opal_config.h"

#include "mpi-plugin/mca/job_log.h"

#include "opal/util/proc.h"

#include "common/abi/job_log.h"

void lb_rank_log_facts(json_t *facts)
{
    lb_job_log_record(OPAL_PROC_MY_NAME.jobid, OPAL_PROC_MY_NAME.vpid, facts);
}
