/* The hook component "lambda": times a job for the run report, whichever BTL it uses. */
#include "ompi_config.h"

#include "ompi/mca/hook/hook.h"

#include "common/clock.h"
#include "mpi-plugin/record.h"

static void after_init(int argc, char **argv, int requested, int *provided)
{
    (void)argc;
    (void)argv;
    (void)requested;
    (void)provided;
    lb_record(json_pack("{sI}", "started", (json_int_t)lb_now()));
}

static void before_finalize(void)
{
    lb_record(json_pack("{sI}", "finished", (json_int_t)lb_now()));
}

OMPI_MODULE_DECLSPEC const ompi_hook_base_component_t mca_hook_lambda_component = {
    .hookm_version = {OMPI_HOOK_BASE_VERSION_1_0_0, .mca_component_name = "lambda",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION)},
    .hookm_mpi_init_bottom = after_init,
    .hookm_mpi_finalize_top = before_finalize,
};
