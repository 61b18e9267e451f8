#include "opal_config.h"

#include "mpi-plugin/record.h"

#include <limits.h>
#include <unistd.h>

#include "opal/util/proc.h"

#include "common/ledger.h"
#include "common/log.h"
#include "common/memory.h"

void lb_record(json_t *facts)
{
    const char *path = getenv(LB_LEDGER_VARIABLE);
    if (!path) {
        json_decref(facts);
        return;
    }
    /* Half of a job id tells one mpirun from another, which is too little; the key is random. */
    const char *key = getenv("OMPI_MCA_orte_precondition_transports");
    char *job = lb_format("%s/%u", key ? key : "", OPAL_PROC_MY_NAME.jobid);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    lb_ledger_author author = {getenv(LB_LEDGER_LABEL_VARIABLE), job, OPAL_PROC_MY_NAME.vpid, host};
    lb_error error;
    if (!lb_ledger_append(path, &author, facts, &error))
        lb_log("lambda: %s; the report will lack rank %u", error.text, author.rank);
    free(job);
}
