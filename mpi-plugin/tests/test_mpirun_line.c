/* How the launcher reads and adjusts mpirun's command line. */
#include "common/tests/unit.h"

#include <stdlib.h>
#include <string.h>

#include "mpi-plugin/launch/openmpi/openmpi.h"
#include "mpi-plugin/launch/openmpi/runtime.h"

#define ARGUMENTS(...) ((char *[]){__VA_ARGS__, NULL})

static void options_take_their_values_and_end_at_the_program(void **state)
{
    (void)state;
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("--oversubscribe", "a.out")), 1);
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("-np", "2", "a.out")), 2);
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("-host", "h0", "a.out")), 2);
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("--mca", "btl", "self", "a.out")), 3);
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("--prtemca", "plm", "ssh", "a.out")), 3);
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("--output", "tag", "a.out")), 2);
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("--mca", "btl")), 2);
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("-")), 1);
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("a.out", "-np")), 0);
    assert_int_equal(lb_openmpi_option_size(ARGUMENTS("--", "-np")), 0);
}

static bool is_dropped(char *parameter, char *list)
{
    char **arguments =
        ARGUMENTS("-np", "2", "--mca", parameter, list, "a", "--mca", parameter, list);
    lb_openmpi_drop_redundant_exclusions(arguments);
    bool dropped = strcmp(arguments[2], "a") == 0;
    assert_ptr_equal(arguments[dropped ? 5 : 8], list);
    assert_null(arguments[dropped ? 6 : 9]);
    return dropped;
}

static void only_exclusions_that_change_nothing_are_dropped(void **state)
{
    (void)state;
    assert_true(is_dropped("btl_tcp_if_exclude", "lo,docker0,127.0.0.1/8,10.1.0.0/16"));
    assert_true(is_dropped("oob_tcp_if_exclude", "eth0,10.0.0.0/16"));
    assert_false(is_dropped("btl_tcp_if_exclude", "lo,eth0"));
    assert_false(is_dropped("btl_tcp_if_exclude", "10.0.3.0/24"));
    assert_false(is_dropped("btl_tcp_if_exclude", "0.0.0.0/0"));
    assert_false(is_dropped("oob_tcp_if_exclude", "10.0.0.0/8"));
    assert_false(is_dropped("btl_tcp_if_include", "lo"));
}

static void an_exclusion_in_the_environment_is_treated_alike(void **state)
{
    (void)state;
    setenv("OMPI_MCA_btl_tcp_if_exclude", "lo,docker0", true);
    setenv("OMPI_MCA_oob_tcp_if_exclude", "mgmt0", true);
    lb_launcher_in_use()->prepare_command(NULL, ARGUMENTS("a.out"));
    assert_null(getenv("OMPI_MCA_btl_tcp_if_exclude"));
    assert_string_equal(getenv("OMPI_MCA_oob_tcp_if_exclude"), "mgmt0");
}

static void only_mpiruns_own_options_place_ranks(void **state)
{
    (void)state;
    const lb_mpi_launcher *launcher = lb_launcher_in_use();
    assert_string_equal(launcher->placing_option(ARGUMENTS("-x", "A", "-H", "h0", "a.out")), "-H");
    char *agent = (char *)lb_runtime.rank_agent_parameter;
    assert_string_equal(launcher->placing_option(ARGUMENTS("--mca", agent, "a")), agent);
    assert_non_null(launcher->placing_option(ARGUMENTS("--map-by", "rankfile:FILE=f", "a.out")));
    assert_null(launcher->placing_option(ARGUMENTS("--map-by", "node", "a.out")));
    assert_null(launcher->placing_option(ARGUMENTS("-x", "--host", "a.out", "--host", "h0")));
}

static void daemons_and_ranks_are_recognised(void **state)
{
    (void)state;
    assert_true(
        lb_launcher_in_use()->starts_daemon("PATH=/bin ; " LB_OPENMPI_DAEMON " -mca ess env"));
    assert_false(lb_launcher_in_use()->starts_daemon("hostname"));
    assert_true(lb_launcher_is_rank_segment("vader_segment.head.0.1"));
    assert_false(lb_launcher_is_rank_segment("sm_segment.head.0.f640000.0"));
    assert_true(lb_launcher_is_rank_segment("mpich_shar_tmpAbC"));
    assert_false(lb_launcher_is_rank_segment("sem.mp-1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_take_their_values_and_end_at_the_program),
        cmocka_unit_test(only_exclusions_that_change_nothing_are_dropped),
        cmocka_unit_test(an_exclusion_in_the_environment_is_treated_alike),
        cmocka_unit_test(only_mpiruns_own_options_place_ranks),
        cmocka_unit_test(daemons_and_ranks_are_recognised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
