/* The hook component "lambda": times a job for the run report, whichever BTL it uses, and gathers
 * the rank's evidence for the verdict. */
#include "ompi_config.h"

#include <errno.h>

#include "ompi/constants.h"
#include "ompi/mca/hook/hook.h"

#include "common/schedule.h"
#include "mpi-plugin/hook/dilated.h"
#include "mpi-plugin/hook/gang.h"
#include "mpi-plugin/hook/profile.h"
#include "mpi-plugin/hook/setup.h"
#include "mpi-plugin/hook/unselected.h"
#include "mpi-plugin/record.h"
#include "runtime/dilation/page.h"

#define INIT_ARGUMENTS                                                                             \
    __attribute__((unused)) int argc, __attribute__((unused)) char **argv,                         \
        __attribute__((unused)) int requested, __attribute__((unused)) int *provided

static lb_time held_up_before;

/* Real time. A dilated rank knows when it is late; any other, only when it waited for a core. */
static lb_time held_up(void)
{
    return lb_dilation() ? lb_dilation()->lateness() : lb_schedule_of(0).waited;
}

static void before_init(INIT_ARGUMENTS)
{
    const char *path = getenv(LB_PAGE_VARIABLE);
    lb_page *page = path && !lb_dilation() ? lb_page_open(path) : NULL;
    if (page) /* on the head node, say */
        lb_page_note_escape(page, program_invocation_name);
    if (lb_dilation())
        lb_dilation()->set_free_of_charge(true);
    lb_gang_before_init();
}

static void after_init(INIT_ARGUMENTS)
{
    lb_unselected_btl_check();
    if (lb_dilation())
        lb_dilated_begin();
    lb_profile_begin();
    lb_gang_after_init();
    lb_record(json_pack("{sI}", "started", (json_int_t)lb_now()));
    held_up_before = held_up();
    if (lb_dilation())
        lb_dilation()->set_free_of_charge(false);
}

static void before_finalize(void)
{
    if (lb_dilation())
        lb_dilation()->set_free_of_charge(true);
    lb_time now = lb_now();
    json_t *facts = json_pack("{sI sf}", "finished", (json_int_t)now, "held_up_wall_seconds",
                              (double)(held_up() - held_up_before) / LB_SECOND);
    json_object_update_new(facts, lb_gang_before_finalize());
    lb_record(facts);
    lb_setup_record();
    lb_profile_end();
    if (lb_dilation())
        lb_dilated_end();
}

static int after_finalize(void)
{
    if (lb_dilation())
        lb_dilation()->set_free_of_charge(false);
    return OMPI_SUCCESS;
}

OMPI_MODULE_DECLSPEC const ompi_hook_base_component_t mca_hook_lambda_component = {
    .hookm_version = {OMPI_HOOK_BASE_VERSION_1_0_0, .mca_component_name = "lambda",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION),
                      .mca_close_component = after_finalize},
    .hookm_mpi_init_top_post_opal = before_init,
    .hookm_mpi_init_bottom = after_init,
    .hookm_mpi_finalize_top = before_finalize,
};
