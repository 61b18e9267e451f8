/* The run-time control component "lambda", which is there only to be loaded into each daemon.
 *
 * To end a job, PRRTE sends SIGCONT, and waits half a second in all before it sends SIGKILL. The
 * ranks of a submitted job would run in other jobs' time slices meanwhile, so they are killed
 * first.
 */
#include "prte_config.h"

#include <signal.h>

#include "src/mca/odls/odls.h"
#include "src/mca/rtc/rtc.h"
#include "src/runtime/prte_globals.h"

#include "common/abi/request_page.h"
#include "mpi-plugin/launch/openmpi/prrte/connect.h"

static prte_odls_base_module_kill_local_processes_fn_t kill_slowly;

/* No list means all processes. */
static bool is_listed(pmix_pointer_array_t *processes, const prte_proc_t *child)
{
    for (int i = 0; processes && i < processes->size; i++) {
        const prte_proc_t *each = pmix_pointer_array_get_item(processes, i);
        if (each && PMIX_CHECK_PROCID(&each->name, &child->name))
            return true;
    }
    return !processes;
}

static int kill_at_once(pmix_pointer_array_t *processes)
{
    for (int i = 0; i < prte_local_children->size; i++) {
        const prte_proc_t *child = pmix_pointer_array_get_item(prte_local_children, i);
        if (child && child->pid > 0 && PRTE_FLAG_TEST(child, PRTE_PROC_FLAG_ALIVE) &&
            is_listed(processes, child))
            kill(-child->pid, SIGKILL);
    }
    return kill_slowly(processes);
}

static int open_component(void)
{
    lb_connect_without_addresses();
    if (getenv(LB_JOB_VARIABLE) && !kill_slowly) {
        kill_slowly = prte_odls.kill_local_procs;
        prte_odls.kill_local_procs = kill_at_once;
    }
    return PRTE_SUCCESS;
}

PRTE_EXPORT prte_rtc_base_component_t pmix_mca_rtc_lambda_component = {
    PRTE_RTC_BASE_VERSION_1_0_0,
    .pmix_mca_component_name = "lambda",
    .pmix_mca_open_component = open_component,
};
