#include "common/tests/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "testbed/files.h"
#include "testbed/quota.h"

static char root[] = "/tmp/lambdabed-quota-XXXXXX";

static void put(const char *name, const char *text)
{
    lb_error error;
    assert_true(lb_file_write(lb_path_of("%s/%s", root, name).text, text, strlen(text), &error));
}

static double quota_as_member_of(const char *groups)
{
    put("membership", groups);
    return lb_quota(lb_path_of("%s/membership", root).text, root);
}

static void the_tightest_quota_on_the_way_up_counts(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(root));
    for (const char *const *name = (const char *[]){"a", "a/b", "cpu", NULL}; *name; name++)
        assert_int_equal(mkdir(lb_path_of("%s/%s", root, *name).text, 0700), 0);
    put("a/b/cpu.max", "max 100000\n");
    assert_true(isinf(quota_as_member_of("0::/a/b\n")));
    put("a/cpu.max", "150000 100000\n");
    assert_float_equal(quota_as_member_of("0::/a/b\n"), 1.5, 0);

    put("cpu/cpu.cfs_period_us", "100000\n");
    put("cpu/cpu.cfs_quota_us", "-1\n");
    assert_true(isinf(quota_as_member_of("3:cpu,cpuacct:/docker/1f\n0::/\n")));
    put("cpu/cpu.cfs_quota_us", "50000\n");
    assert_float_equal(quota_as_member_of("3:cpu,cpuacct:/docker/1f\n0::/\n"), 0.5, 0);
    assert_true(isinf(quota_as_member_of("3:cpuset:/\n")));
    lb_folder_remove(root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_tightest_quota_on_the_way_up_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
