/* What bad files are told. */
#include "common/tests/unit.h"

#include <stdlib.h>

#include "common/memory.h"
#include "topologies/model/topology.h"

#define STAR "tree: [{fanout: 4, rate: 100Mbit}]\n"
#define TWO_LEAVES "tree: [{fanout: 2, rate: 1G}, {fanout: 2, rate: 1G}]\noptical: {rate: 1G, "
#define CONNECT STAR "optical:\n  rate: 1G\n  circuits: 1\n  connect: "

typedef struct {
    const char *text;
    const char *message;
} bad_file;

static void assert_refused(const char *text, size_t size, const char *message)
{
    lb_error error = {0};
    if (lb_topology_parse("f", text, size, &error))
        fail_msg("accepted: %s", text);
    assert_true(error.bad_input);
    assert_contains(error.text, message);
}

static void check(const bad_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_refused(files[i].text, strlen(files[i].text), files[i].message);
}

static void explains_bad_keys(void **state)
{
    (void)state;
    static const bad_file files[] = {
        {"tree:\n  - {fanuot: 4, rate: 1G}", "f:2:6: unknown key 'fanuot'; did you mean 'fanout'?"},
        {"tree: [{fanout: 4, bandwidth: 1G}]", "did you mean 'rate'?"},
        {STAR "colour: red", "f:2:1: unknown key 'colour'; the keys at the top level are name,"},
        {STAR "optical: {rate: 1G, attach: roots}", "f:2:29: attach: there is no 'roots'"},
        {STAR "optical: {rate: 1G, attach: leaves}", "need two leaf switches"},
        {STAR "optical: {rate: 1G, attach: hfast}", "add for example blocks: {count: 4"},
        {STAR "optical: {rate: 1G, blocks: {count: 1, ports: 2}}", "add attach: hfast"},
        {STAR "optical: {rate: 1G, ports: 9}", "a host has from 1 to 8 optical ports"},
        {TWO_LEAVES "attach: leaves, connect: [[s0, h2]]}", "'h2' has no optical port"},
        {TWO_LEAVES "attach: leaves, connect: [[s0, s1], [s1, s0]]}", "s1 has no free optical"},
        {TWO_LEAVES "wavelengths: 1, connect: [[h0, h2], [h3, h1]]}",
         "no wavelength is free between s0 and s1"},
        {STAR "circuits: 8",
         "f:2:1: 'circuits' does not belong at the top level; move it to be under 'optical'"},
        {STAR "awg: {seed: 1}", "move it to be at the top level"},
        {STAR "rate: 1G",
         "in a level of 'tree' or under 'shape' or under 'optical' or under 'awg'"},
        {"tree: [{fanout:4, rate: 1G}]", "a space"},
        {"tree: [{fanout: 4, rate: 2,5G}]", "f:1:28: unknown key '5G'; a comma ends a value"},
        {STAR "\u00a0mtu: 1500", "no-break space"},
        {STAR "mtu: 1500\nMTU: 9000", "f:3:1: 'mtu' is given twice, first on line 2"},
        {STAR "[a]: 1", "f:2:1: expected a key but found a list"},
        {STAR "\"\\e[2J\": 1", "unknown key '?[2J'"},
        {"name: x", "f:1:1: 'tree' is missing"},
        {"tree:\n  - fanout: 4", "f:2:5: 'rate' is missing in a level of 'tree'"},
    };
    check(files, LB_COUNT(files));
}

static void refuses_what_it_would_not_honour(void **state)
{
    (void)state;
    static const bad_file files[] = {
        {STAR "awg: {frame: 16KiB}",
         "f:2:14: frame: '16KiB' is out of range; write from 64 B to 8 KiB"},
        {STAR "awg: {frame: 2KiB}", "f:2:6: the ring's frames need an MTU of 2112"},
        {STAR "awg: {fiber: 10m}", "did you mean 'fibre'?"},
        {STAR "awg: {fibre: 10001km}", "write at most 10000 km"},
        {STAR "awg: {jitter: 1us}", "is more than the delay"},
        {"tree: [{fanout: 65, rate: 1G}]\nawg:", "an AWG has 64 ports"},
        {"hosts: 4", "f:1:8: without a tree there must be 'links'"},
        {STAR "switches: [a]", "'tree' makes its own hosts and switches"},
        {STAR "links: [{between: [h0, s0], rate: 1G}]", "f:2:24: 's0' is none of the hosts"},
        {"hosts: 3\nlinks: [{between: [h0, h1], rate: 1G}]", "no links lead from h2 to h0"},
        {"hosts: 2\nlinks: [{between: [h0, s9], rate: 1G}]", "there is no 's9'"},
        {"hosts: 2\nlinks: [{between: [h0], rate: 1G}]", "a link has two ends"},
        {"hosts: 2\nlinks: [{between: [h0, H0], rate: 1G}]", "joins h0 to itself"},
        {"hosts: 2\nswitches: [H7]", "the name 'H7' is taken"},
        {"hosts: 2\nswitches: [a-b]", "'a-b' cannot name a switch"},
    };
    check(files, LB_COUNT(files));
}

static void explains_bad_expectations_and_events(void **state)
{
    (void)state;
    static const bad_file files[] = {
        {STAR "expect: [{from: h0, to: h1}]", "f:2:10: an entry needs 'run', or else"},
        {STAR "expect: [{from: h0, to: h9, rate: 1G}]", "f:2:25: to: there is no host 'h9'"},
        {STAR "expect: [{from: h0, to: H0, rate: 1G}]", "are one host"},
        {STAR "expect: [{from: h0, to: h1, rate: {}}]", "anything is in this range"},
        {STAR "expect: [{from: h0, to: h1, delay: {min: 2s, max: 1s}}]",
         "nothing is in this range"},
        {STAR "expect: [{from: h0, to: h1, rate: 1G, verdict: ok}]", "'verdict' is about a job"},
        {STAR "expect: [{run: x, rate: 1G}]", "'rate' is about a pair"},
        {STAR "expect: [{run: x, output: ''}]", "'output' is empty"},
        {STAR "expect: [{run: x, bytes: {ring: 1MB}}]", "did you mean 'awg'?"},
        {STAR "expect: [{run: x, bytes: {}}]", "name a network"},
        {STAR "expect: [{run: x, timeout: 0}]", "must be above 0"},
        {STAR "expect: [{run: x, verdict: good}]", "write ok, degraded or failed"},
        {STAR "events: [{kill: controller}]", "'at' is missing"},
        {STAR "events: [{at: 1s}]", "this event does nothing"},
        {STAR "events: [{at: 1s, link: h0}]", "this changes nothing"},
        {STAR "events: [{at: 1s, link: h0, rate: 5}]", "rate: '5' has no unit"},
        {STAR "events: [{at: 1s, link: h0, state: off}]", "write up or down"},
        {STAR "events: [{at: 1s, link: h0, kill: s0}]", "make two events"},
        {STAR "events: [{at: 1s, kill: h0-board}]", "there is no 'h0-board'"},
        {STAR "events: [{at: 1s, circuit-add: [h0, h1]}]", "needs an 'optical' section"},
        {STAR "events: [{at: 1s, kill: s0, loss: 1%}]", "'loss' is a link's setting"},
        {STAR "awg:\nevents: [{at: 1s, link: h0-a0, rate: 1G}]",
         "rate: the boards fix that for the ring's links; change only 'state' or 'loss'"},
        {STAR "expect: [{run: x, bytes: {optical: 1MB}}]", "has no optical links"},
        {STAR "awg:\nevents: [{at: 1s, awg-tune: [[h0], [h7]]}]", "there is no host 'h7'"},
    };
    check(files, LB_COUNT(files));
}

static void explains_bad_values(void **state)
{
    (void)state;
    static const bad_file files[] = {
        {"tree: [{fanout: 4, rate: 100}]", "f:1:26: rate: '100' has no unit"},
        {"tree: [{fanout: 4, rate: 1G, loss: 0.1}]", "f:1:36: loss: '0.1' could be a fraction"},
        {"tree: [{fanout: 4, rate: 1G, loss: 101%}]", "at most 100%"},
        {"tree: [{fanout: 4, rate: 1G, delay: 5}]", "f:1:37: delay: '5' has no unit"},
        {"tree: [{fanout: 4, rate: 1G, delay: 11s}]", "at most 10 s"},
        {"tree: [{fanout: 4, rate: 1G, jitter: 1ms}]", "f:1:8: a jitter of 1 ms is more than"},
        {"tree: [{fanout: 4, rate: 1G, queue: 0}]", "queue: '0' is out of range"},
        {"tree: [{fanout: 4, rate: 1G, queue: 8KiB}]\nmtu: 9000", "at least 9014 B"},
        {STAR "optical: {rate: unlimited, circuits: 1, queue: 1MiB}", "f:2:10: nothing queues"},
        {STAR "dilation: 0.5", "f:2:11: dilation: '0.5' is not a dilation"},
        {STAR "dilation: 10x", "from 1 to 10000, or auto"},
        {STAR "cpu: 2", "f:2:6: 'cpu' takes keys with values"},
        {STAR "cpu: {sped: 2}", "f:2:7: unknown key 'sped'; did you mean 'speed'?"},
        {STAR "speed: 2", "move it to be under 'cpu'"},
        {STAR "cpu: {speed: 0}", "f:2:14: speed: '0' is not a speed; write a plain number from"},
        {STAR "cpu: {speed: -1}", "'-1' is not a speed"},
        {STAR "cpu: {speed: nan}", "'nan' is not a speed"},
        {STAR "cpu: {speed: inf}", "or unlimited"},
        {STAR "cpu: {speed: 0x2}", "'0x2' is not a speed"},
        {STAR "cpu: {speed: 2GHz}", "where 1 is a core of this machine"},
        {STAR "cpu: {speed: ''}", "'' is not a speed"},
        {STAR "cpu: {speed: [1]}", "f:2:14: 'speed' takes a single value"},
        {STAR "cpu: {overhead: 5}", "f:2:17: overhead: '5' has no unit"},
        {STAR "cpu: {overhead: 2s}", "at most 1 s"},
        {STAR "cpu: {hosts: [h0]}", "f:2:14: 'hosts' takes keys with values"},
        {STAR "cpu: {hosts: {h99: 2}}", "f:2:15: there is no host 'h99'; the hosts are h0 to h3"},
        {STAR "cpu: {hosts: {[h0]: 2}}", "f:2:15: expected a host's name"},
        {STAR "cpu: {hosts: {h0: }}", "'h0' takes a single value but has nothing"},
        {STAR "cpu: {hosts: {h0: slow}}", "f:2:19: h0: 'slow' is not a speed"},
        {STAR "cpu: {hosts: {h0: 2, H0: 3}}", "f:2:22: h0 has a speed already"},
        {STAR "seed: -1", "f:2:7: seed: '-1' is not a whole number from 0 to 4294967295"},
        {STAR "seed: 4294967296", "from 0 to 4294967295"},
        {STAR "seed: random", "'random' is not a whole number"},
        {"tree: [{fanout: 0, rate: 1G}]",
         "f:1:17: fanout: '0' is not a whole number from 1 to 16384"},
        {"tree: {fanout: 4, rate: 1G}", "f:1:7: 'tree' takes a list but has keys with values"},
        {"tree: [4]", "f:1:8: expected keys with values in a level of 'tree'"},
        {"tree: []", "'tree' has no levels"},
        {STAR "optical:", "'optical' takes keys with values but has nothing"},
        {STAR "mtu: [1500]", "'mtu' takes a single value but has a list"},
        {STAR "mtu: 575", "from 576 to 9000"},
        {STAR "slots: 65", "from 1 to 64"},
        {STAR "name: ''", "cannot be a name"},
        {STAR "name: \"a\\nb\"", "'a?b' cannot be a name"},
        {STAR "optical: {setup: 61s}", "write at most 60 s"},
        {STAR "optical: {ports: 65}", "from 1 to 64"},
        {STAR "optical: {threshold: 8192}", "threshold: '8192' has no unit"},
    };
    check(files, LB_COUNT(files));
}

static void checks_standing_circuits(void **state)
{
    (void)state;
    static const bad_file files[] = {
        {CONNECT "[[h0, h4]]", "f:5:18: there is no host 'h4'; the hosts are h0 to h3"},
        {CONNECT "[[h1, H1]]", "f:5:13: this circuit joins h1 to itself"},
        {CONNECT "[[h0, h1], [h1, h0]]", "f:5:23: h1 and h0 are connected twice"},
        {CONNECT "[[h0, h1], [h2, h1]]", "f:5:28: h1 has no free optical port"},
        {CONNECT "[[h0, h1], [h2, h3]]", "f:5:23: this circuit is over the budget"},
        {CONNECT "[h0, h1]", "f:5:13: a circuit is a list of two hosts"},
        {CONNECT "[[h0, h1, h2]]", "a circuit is a list of two hosts"},
    };
    check(files, LB_COUNT(files));
}

static void explains_bad_yaml(void **state)
{
    (void)state;
    static const bad_file files[] = {
        {"", "f:1:1: the file is empty"},
        {"# a comment\n---\n", "the file is empty"},
        {"hello", "f:1:1: expected keys with values at the top level"},
        {STAR "---\n" STAR, "f:2:1: a second YAML document"},
        {"tree:\n\t- {fanout: 4}", "this line has a tab"},
        {"tree: [{fanout: 4\nmtu: 1500\n", "from line 1"},
        {STAR "# caf\xe9 noir", "f:2:"},
        {STAR "# caf\xe9 noir", "save the file as plain UTF-8"},
        {STAR "mtu: \"1500\\0\"", "f:2:6: this text has a NUL"},
        {STAR "mtu: !!int 1500", "tags have no meaning"},
        {"```yaml\n" STAR "```", "remove the Markdown fence"},
        {"name:\u00a0x\n" STAR, "no-break space"},
        {"tree: *other", "f:1:7: this alias has no anchor"},
        {"tree: &all [*all]", "a value that contains it"},
    };
    check(files, LB_COUNT(files));
    assert_refused("a: 1\nb\0: 2", 10, "f:2:2: found a NUL byte");
}

static void assert_repetition_refused(const char *start, const char *part, size_t times,
                                      const char *end, const char *message)
{
    char *text = lb_malloc(strlen(start) + strlen(part) * times + strlen(end) + 1);
    char *at = stpcpy(text, start);
    for (size_t i = 0; i < times; i++)
        at = stpcpy(at, part);
    at = stpcpy(at, end);
    assert_refused(text, (size_t)(at - text), message);
    free(text);
}

static void states_its_limits(void **state)
{
    (void)state;
    assert_repetition_refused(STAR, "#", 1 << 20, "", "f: larger than the limit of 1 MiB");
    assert_repetition_refused("", "[", 500000, "", "f:1:17: nested deeper than the limit of 16");
    assert_repetition_refused("[", "a,", 400000, "]", "limit of 10000 values");
    assert_repetition_refused(
        "tree:\n", "- {fanout: 256, rate: 1G}\n", 8, "",
        "f:3:3: the fanouts up to here make 65536 hosts, and the limit is 4096");
    assert_repetition_refused("tree:\n", "- {fanout: 1, rate: 1G}\n", 33, "", "limit of 32 levels");
    assert_repetition_refused("tree:\n", "- {fanout: 1, rate: 1G}\n", 2,
                              "- {fanout: 4096, rate: 1G}",
                              "make 8193 switches, and the limit is 8192");
    assert_repetition_refused("- &a [x, x]\n", "- &b [*a, *a]\n- &a [*b, *b]\n", 40, "",
                              "counting what aliases stand for");
}

static void explains_a_file_that_is_not_there(void **state)
{
    (void)state;
    static const bad_file files[] = {
        {"hybird-16", "hybird-16: no such file or shipped topology; did you mean 'hybrid-16'?"},
        {"banana", "star-2, star-4"},
        {"./star-2", "./star-2: No such file"},
        {SHIPPED_FOLDER, "this is a folder"},
        {"/dev/zero", "larger than the limit"},
    };
    for (size_t i = 0; i < LB_COUNT(files); i++) {
        lb_error error = {0};
        assert_null(lb_topology_find(files[i].text, SHIPPED_FOLDER, LB_MAX_HOSTS, &error));
        assert_true(error.bad_input);
        assert_contains(error.text, files[i].message);
    }
}

static void gives_a_model_or_a_place_for_any_damage(void **state)
{
    (void)state;
    static const char good[] = "name: &n x\n" CONNECT "[[h0, h1]]\n  setup: 5ms\n";
    static const char noise[] = " \n\t:-[]{},&*!'\"#?|019eGh\xc3\xff";
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        char text[sizeof good];
        memcpy(text, good, sizeof good);
        for (int i = 0; i <= round % 3; i++) {
            size_t at = unit_random(&seed) % (sizeof good - 1);
            text[at] = noise[unit_random(&seed) % sizeof noise];
        }
        lb_error error = {0};
        lb_topology *topology = lb_topology_parse("f", text, sizeof good - 1, &error);
        if (topology)
            assert_in_range(topology->host_count, 1, LB_MAX_HOSTS);
        else
            assert_true(error.bad_input && strspn(error.text, "f:0123456789") >= strlen("f:1:1:"));
        lb_topology_free(topology);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(explains_bad_keys),
        cmocka_unit_test(refuses_what_it_would_not_honour),
        cmocka_unit_test(explains_bad_expectations_and_events),
        cmocka_unit_test(explains_bad_values),
        cmocka_unit_test(checks_standing_circuits),
        cmocka_unit_test(explains_bad_yaml),
        cmocka_unit_test(states_its_limits),
        cmocka_unit_test(explains_a_file_that_is_not_there),
        cmocka_unit_test(gives_a_model_or_a_place_for_any_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
