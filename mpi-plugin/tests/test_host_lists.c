/* How the host lists and host files that a user gives mpirun are checked and rewritten. */
#include "common/tests/unit.h"

#include <stdlib.h>
#include <string.h>

#include "mpi-plugin/launch/openmpi/ras/host_lists.h"

static lb_topology *topology;
static lb_host_rules rules;
static lb_error error;

static int set_up(void **state)
{
    (void)state;
    const char *text = "slots: 2\ntree: [{fanout: 4, rate: 1Gbit}]\n"
                       "optical: {rate: 1Gbit, circuits: 1}\n";
    topology = lb_topology_parse("t.yaml", text, strlen(text), &error);
    rules = (lb_host_rules){.topology = topology, .local = "head"};
    return !topology;
}

static int tear_down(void **state)
{
    (void)state;
    lb_topology_free(topology);
    return 0;
}

static void expect(char *rewritten, const char *wanted)
{
    assert_string_equal(rewritten ? rewritten : error.text, wanted);
    free(rewritten);
}

static void list_is(const char *list, uint32_t ranks, const char *wanted)
{
    expect(lb_host_list_rewrite(&rules, list, ranks, &error), wanted);
}

static void file_is(const char *text, const char *wanted)
{
    expect(lb_host_file_rewrite(&rules, "f", text, &error), wanted);
}

static void file_is_refused(const char *text, const char *beginning)
{
    assert_null(lb_host_file_rewrite(&rules, "f", text, &error));
    assert_true(error.bad_input);
    error.text[strlen(beginning)] = '\0';
    assert_string_equal(error.text, beginning);
}

static void a_host_has_its_slots_under_every_name(void **state)
{
    (void)state;
    list_is("H3,10.0.0.1,ada@h1.example.org, 10.1.0.3", 0, "h3:2,h0:2,h1:2,h2:2");
    list_is("h0,10.16.0.1,h1:*", 0, "h0:2,h1:2");
    list_is("h0:1,+n1", 0, "h0:1,+n1");
    rules.local = "h2";
    list_is("localhost", 1, "h2:2");
    assert_false(rules.lowered);
}

static void a_list_with_a_name_for_each_rank_places_them(void **state)
{
    (void)state;
    list_is("h0,h1", 2, "h0:1,h1:1");
    list_is("h0,h1,h1", 3, "h0:1,h1:2");
    list_is("h0,h1", 3, "h0:2,h1:2");
}

static void only_oversubscribing_gives_more_slots(void **state)
{
    (void)state;
    list_is("h0:16,h1,h1,h1", 0, "h0:2,h1:2");
    assert_true(rules.lowered);
    file_is("h0 slots=16\nh1\nh1\nh1\n", "h0 slots=2\nh1 slots=2\n");
    file_is_refused("rank 0=h1 slot=0\nrank 1=h1 slot=0\nrank 2=h1 slot=0", "f:3: h1 is given");
    rules.oversubscribes = true;
    list_is("h0:16", 0, "h0:16");
    file_is("h0 slots=16\n", "h0 slots=16\n");
}

static void files_are_read_as_people_write_them(void **state)
{
    (void)state;
    file_is("\xef\xbb\xbf# ours\r\n\r\n  H1\t# first\r\n10.0.0.1 Slots = 1\r\n// h3\r\nh2:1",
            "h1\nh0 slots=1\nh2 slots=1\n");
    file_is("h0\r/* h1\nh2 */ h3 port=22 # no line feed", "h0\nh3\n");
    file_is("h0 max-slots=1\nh1 cpu=1 max_slots=4\n",
            "h0 slots=1 max_slots=1\nh1 slots=1 max_slots=4\n");
    file_is("rank 1 = 10.0.0.4 slot=0:0-1\nrank 0=h1 slot=1",
            "rank 0=h1 slot=1\nrank 1=h3 slot=0:0-1\n");
}

static void a_sequence_keeps_its_order(void **state)
{
    (void)state;
    rules.in_sequence = true;
    list_is("h1,H0,h1", 0, "h1,h0,h1");
    file_is("h1\r\n10.0.0.1\r\nh1", "h1\nh0\nh1\n");
    file_is_refused("h1\nh1\nh1\n", "f:3: h1 is given more ranks than its 2 slots");
}

static void errors_name_the_line(void **state)
{
    (void)state;
    file_is_refused("h0\r\nlocalhost slots=1\r\n", "f:2: 'localhost' is the head node");
    file_is_refused("/* a\nb */ HEAD", "f:2: 'HEAD' is the head node");
    file_is_refused("127.0.1.1", "f:1: '127.0.1.1' is the head node");
    file_is_refused("10.1.255.254", "f:1: '10.1.255.254' is the head node");
    file_is_refused("node01", "f:1: there is no host 'node01'; the hosts are h0 to h3");
    file_is_refused("10.0.0.5", "f:1: no host has the address 10.0.0.5");
    file_is_refused("h0 h1", "f:1: cannot read 'h1'");
    file_is_refused("h0 slot=2", "f:1: cannot read 'slot'");
    file_is_refused("h0 slots=two", "f:1: the number of slots");
    file_is_refused("rank 0", "f:1: a rank's line");
    file_is_refused("# h0\n", "f names no host");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_host_has_its_slots_under_every_name),
        TEST(a_list_with_a_name_for_each_rank_places_them),
        TEST(only_oversubscribing_gives_more_slots),
        TEST(files_are_read_as_people_write_them),
        TEST(a_sequence_keeps_its_order),
        TEST(errors_name_the_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
