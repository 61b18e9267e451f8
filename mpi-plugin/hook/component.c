/* The hook component "lambda": times a job for the run report, and puts what Open MPI does inside
 * its calls on the clock, whichever BTL it uses. */
#include "ompi_config.h"

#include "ompi/constants.h"
#include "ompi/mca/hook/hook.h"
#include "opal/mca/btl/base/base.h"
#include "opal/util/proc.h"

#include "common/abi/virtual_time.h"
#include "common/log.h"
#include "common/text.h"
#include "mpi-plugin/compat/compat.h"
#include "mpi-plugin/compat/sessions.h"
#include "mpi-plugin/hook/btl_parameter_check.h"
#include "mpi-plugin/hook/gang.h"
#include "mpi-plugin/hook/pml_observer.h"
#include "mpi-plugin/hook/provenance.h"
#include "mpi-plugin/hook/time_accounting.h"
#include "mpi-plugin/mca/job_log.h"
#include "mpi-plugin/progress/idle.h"
#include "mpi-plugin/rank/profile.h"
#include "mpi-plugin/rank/sent_bytes.h"
#include "mpi-plugin/rank/times.h"

#define INIT_ARGUMENTS                                                                             \
    __attribute__((unused)) int argc, __attribute__((unused)) char **argv,                         \
        __attribute__((unused)) int requested, __attribute__((unused)) int *provided

static bool is_running;

static bool has_our_btl(void)
{
    mca_btl_base_selected_module_t *each = NULL;
    OPAL_LIST_FOREACH (each, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t)
        if (strcmp(each->btl_component->btl_version.mca_component_name, "lambda") == 0)
            return true;
    return false;
}

static int do_nothing(void)
{
    return 0;
}

/* Stock tcp only ever polls, so on the clock the hook lets its ranks sleep. */
static int sleep_when_idle(void)
{
    return lb_idle_progress(&(lb_idler){.progress = do_nothing}, 0);
}

static void begin_rank(void)
{
    if (is_running)
        return;
    is_running = true;
    lb_btl_parameter_check();
    if (lb_virtual_time()->is_on() && !has_our_btl())
        lb_idle_begin(sleep_when_idle);
    if (lb_virtual_time()->is_on())
        lb_time_accounting_begin();
    lb_profile_begin(OPAL_PROC_MY_NAME.vpid, ompi_process_info.num_procs);
    lb_sent_bytes_begin(ompi_process_info.num_procs);
    lb_pml_observer_begin();
    lb_gang_after_init();
    lb_rank_times_begin(OPAL_PROC_MY_NAME.jobid, OPAL_PROC_MY_NAME.vpid,
                        lb_sprintf("Open MPI %d.%d.%d", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                   OMPI_RELEASE_VERSION)
                            .text);
}

static void end_rank(void)
{
    if (!is_running)
        return;
    is_running = false;
    json_t *facts = lb_rank_times_end();
    json_object_update_new(facts, lb_gang_before_finalize());
    lb_pml_observer_end();
    if (!has_our_btl()) /* It gives its own figures. */
        json_object_set_new(facts, "sent_to", lb_sent_bytes_to_json());
    lb_rank_log_facts(facts);
    lb_provenance_record();
    lb_profile_end();
    if (lb_virtual_time()->is_on())
        lb_time_accounting_end();
    lb_idle_end();
}

static void after_init(INIT_ARGUMENTS)
{
    begin_rank();
}

static void before_finalize(void)
{
    if (!lb_sessions_outlive_finalize())
        end_rank();
}

static int open_component(void)
{
    lb_error error;
    if (!lb_ompi_check_layouts(&error)) {
        lb_log("hook lambda: %s", error.text);
        exit(1);
    }
    if (!lb_virtual_time()->library_call())
        lb_virtual_time()->note_escape("calls MPI past the clock library, as through dlsym, so its "
                                       "polling counts as computation");
    lb_gang_before_init();
    lb_sessions_watch((lb_session_watcher){begin_rank, end_rank});
    return OMPI_SUCCESS;
}

OMPI_DECLSPEC const ompi_hook_base_component_t mca_hook_lambda_component = {
    .hookm_version = {OMPI_HOOK_BASE_VERSION_1_0_0, .mca_component_name = "lambda",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION),
                      .mca_open_component = open_component},
    .hookm_mpi_init_bottom = after_init,
    .hookm_mpi_finalize_top = before_finalize,
};
