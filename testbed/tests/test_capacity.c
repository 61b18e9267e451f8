/* The refusal of clusters that a machine cannot hold. The machine is a folder of files. */
#include "common/tests/unit.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "common/files.h"
#include "testbed/cluster/capacity.h"

#define TREE "name: t\ntree: [{fanout: 16, rate: 1G}, {fanout: 4, rate: 1G}]"

static lb_path root;
static lb_topology *topology;
static lb_error error;

static int set_up(void **state)
{
    (void)state;
    root = lb_path_of("/tmp/lambdabed-capacity-XXXXXX");
    topology = lb_topology_parse("t", TREE, strlen(TREE), &error);
    return !mkdtemp(root.text) || !topology;
}

static int tear_down(void **state)
{
    (void)state;
    lb_folder_remove(root.text);
    lb_topology_free(topology);
    return 0;
}

static void put(const char *file, const char *text)
{
    lb_path path = lb_path_of("%s/%s", root.text, file);
    for (char *slash = path.text + strlen(root.text); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path.text, 0700);
        *slash = '/';
    }
    assert_true(lb_file_write(path.text, text, strlen(text), &error));
}

static bool fits(void)
{
    return lb_capacity_check(topology, &(lb_machines){0}, true, root.text, &error);
}

static void assert_refused(const char *part)
{
    assert_false(fits());
    assert_contains(error.text, part);
}

static void swap_counts_as_memory(void **state)
{
    (void)state;
    put("proc/meminfo", "MemTotal: 9999999 kB\nMemAvailable:  102400 kB\nSwapFree: 0 kB\n");
    assert_refused("of memory, and the machine leaves 100 MiB");
    put("proc/meminfo", "MemAvailable:  102400 kB\nSwapFree: 9999999 kB\n");
    assert_true(fits());
}

static void a_cgroup_above_ours_counts_but_not_its_caches(void **state)
{
    (void)state;
    put("proc/self/cgroup", "0::/a/b\n");
    put("sys/fs/cgroup/a/b/memory.max", "max\n");
    put("sys/fs/cgroup/a/memory.max", "4294967296\n");
    put("sys/fs/cgroup/a/memory.current", "4293918720\n");
    assert_refused("the cgroup's memory.max leaves 1 MiB");
    put("sys/fs/cgroup/a/memory.stat", "anon 1\ninactive_file 4000000000\nactive_file 1\n");
    assert_true(fits());
    put("sys/fs/cgroup/a/memory.stat", "anon 1\nslab_reclaimable 4000000000\n");
    assert_true(fits());
    put("sys/fs/cgroup/a/memory.stat", "anon 1\nslab_unreclaimable 4000000000\n");
    assert_false(fits());
}

/* A container sees its own cgroup at the root, under a path that is not there. */
static void version_1_counts_too(void **state)
{
    (void)state;
    put("proc/self/cgroup", "8:pids:/docker/x\n4:memory:/docker/x\n0::/\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "2097152\n");
    put("sys/fs/cgroup/pids/pids.max", "100\n");
    put("sys/fs/cgroup/pids/pids.current", "101\n");
    assert_refused("the cgroup's memory.limit_in_bytes leaves 2 MiB");
    assert_refused("processes and threads, and the cgroup's pids.max leaves 0");
}

static void all_that_is_lacking_is_named_with_its_lowest_limit(void **state)
{
    (void)state;
    put("proc/loadavg", "0.10 0.20 0.30 2/400 777\n");
    put("proc/sys/kernel/pid_max", "600\n");
    put("proc/sys/kernel/threads-max", "500\n");
    put("proc/sys/user/max_ipc_namespaces", "69\n");
    put("proc/sys/kernel/pty/max", "100\n");
    put("proc/sys/kernel/pty/nr", "32\n");
    assert_refused("sysctl kernel.threads-max leaves 100\n"
                   "  70 namespaces of each kind, and sysctl user.max_ipc_namespaces leaves 69\n"
                   "  69 pseudo-terminals, and sysctl kernel.pty.max leaves 68\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(swap_counts_as_memory, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_cgroup_above_ours_counts_but_not_its_caches, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(version_1_counts_too, set_up, tear_down),
        cmocka_unit_test_setup_teardown(all_that_is_lacking_is_named_with_its_lowest_limit, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
