/* How mpirun's command line for an MPICH program is read, and where its ranks are placed. */
#include "common/tests/unit.h"

#include <stdlib.h>
#include <string.h>

#include "common/child.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "mpi-plugin/launch/mpich/mpich.h"

static const uint32_t in_order[] = {0, 0, 1, 1, 2, 2};
static const uint32_t moved[] = {2, 0, 0, 2, 1, 1};

static lb_topology *topology;
static lb_mpich_line line;
static lb_error error;

static int set_up(void **state)
{
    (void)state;
    const char *text = "slots: 2\ntree: [{fanout: 3, rate: 1Gbit}]\n";
    topology = lb_topology_parse("t.yaml", text, strlen(text), &error);
    return !topology;
}

static int tear_down(void **state)
{
    (void)state;
    lb_mpich_line_clear(&line);
    lb_topology_free(topology);
    return 0;
}

/* The text begins with the command's name. */
static bool parse(const char *text)
{
    lb_strv words = {0};
    char *copy = lb_strdup(text);
    for (char *rest = copy; rest;)
        lb_strv_add(&words, "%s", strsep(&rest, " "));
    lb_mpich_line_clear(&line);
    bool parsed = lb_mpich_line_parse(words.items + 1, strncmp(text, "hydra", strlen("hydra")) == 0,
                                      "ours.so", &line, &error);
    lb_strv_clear(&words);
    free(copy);
    return parsed;
}

static lb_text placed_as(const uint32_t *planned, const char *text)
{
    char *file = parse(text) ? lb_mpich_place(&line, topology, planned, "head", &error) : NULL;
    for (char *at = file; at && (at = strchr(at, '\n'));)
        *at = at[1] ? ' ' : '\0';
    lb_text result = lb_sprintf("%s", file ? file : error.text);
    free(file);
    return result;
}

#define PLACES(text_, wanted) assert_string_equal(placed_as(in_order, text_).text, wanted)
#define REFUSES(text_, cause) assert_non_null(strstr(placed_as(in_order, text_).text, cause))

static lb_text with_file(const char *start, const char *content)
{
    return lb_sprintf("%s /dev/fd/%d a.out", start, lb_child_file(content, strlen(content)));
}

static void ranks_fill_the_slots_or_follow_the_plan(void **state)
{
    (void)state;
    PLACES("mpirun a.out", "h0:2 h1:2 h2:2");
    assert_int_equal(line.programs[0].ranks, 6);
    PLACES("mpirun -np 3 a.out", "h0:2 h1:1");
    PLACES("hydra -n 3 a.out", "h0:2 h1:1");
    assert_string_equal(placed_as(moved, "mpirun -np 5 a.out").text, "h2:1 h0:2 h2:1 h1:1");
    REFUSES("mpirun -np 7 a.out", "not enough slots");
    REFUSES("hydra -n 7 a.out", "h0 is given more ranks than its 2 slots");
    PLACES("mpirun -np 8 --oversubscribe a.out", "h0:3 h1:3 h2:2");
}

static void mappings_keep_their_meaning(void **state)
{
    (void)state;
    PLACES("mpirun -np 5 --map-by node a.out", "h0:1 h1:1 h2:1");
    assert_int_equal(line.programs[0].ranks, 5);
    PLACES("mpirun -N 1 a.out", "h0:1 h1:1 h2:1");
    assert_int_equal(line.programs[0].ranks, 3);
    PLACES("mpirun --pernode -np 2 a.out", "h0:1 h1:1");
    PLACES("mpirun --map-by ppr:3:node:OVERSUBSCRIBE -np 4 a.out", "h0:3 h1:1");
    REFUSES("mpirun -N 3 a.out", "more ranks than its 2 slots");
    REFUSES("mpirun -N 1 -np 4 a.out", "not enough slots");
}

static void hosts_are_named_by_the_clusters_rules(void **state)
{
    (void)state;
    PLACES("mpirun --host H2,10.0.0.1 a.out", "h2:2 h0:2");
    PLACES("mpirun -H h2 -H h0 -np 2 a.out", "h2:1 h0:1");
    PLACES(with_file("mpirun --hostfile", "h1 slots=1 # first\nh2\n").text, "h1:1 h2:2");
    PLACES(with_file("mpirun --map-by seq --hostfile", "h2\nh0\nh0\n").text, "h2:1 h0:2");
    PLACES(with_file("mpirun -rf", "rank 1=h0 slot=0\nrank 0=h1 slot=0\n").text, "h1:1 h0:1");
    REFUSES(with_file("mpirun -rf", "rank 1=h0 slot=0\n").text, "one line for rank 0");
    REFUSES("mpirun --host localhost a.out", "is the head node");
    REFUSES("mpirun --host +n1 a.out", "'+n1' cannot be used");
}

static void hydras_list_has_a_rank_for_each_mention_and_begins_again(void **state)
{
    (void)state;
    PLACES("hydra -hosts h2,h0 a.out", "h2:1 h0:1");
    assert_int_equal(line.programs[0].ranks, 2);
    PLACES("hydra -hosts h2,h0 -n 4 a.out", "h2:1 h0:1");
    PLACES("hydra -hosts h2,h0 -ppn 2 -n 4 a.out", "h2:2 h0:2");
    PLACES(with_file("hydra -f", "# ours\r\nh1:2\r\nh0\r\n").text, "h1:2 h0:1");
    PLACES("hydra -hosts h2:2,h0 -n 1 a.out : -n 2 b.out", "h2:2 h0:1");
    REFUSES("hydra -hosts head a.out", "is the head node");
}

static void programs_share_the_slots(void **state)
{
    (void)state;
    PLACES("mpirun -np 1 a.out : -np 2 b.out", "h0:2 h1:1");
    PLACES("mpirun -np 1 --host h2 a.out : -np 3 b.out", "h2:1 h0:2 h1:1");
    REFUSES("mpirun -np 2 --host h2 a.out : -np 1 --host h2 b.out", "not enough slots");
}

static void words_are(const lb_strv *words, const char *wanted)
{
    char *text = lb_strv_join(words->items, " ");
    assert_string_equal(text, wanted);
    free(text);
}

static void options_become_hydras(void **state)
{
    (void)state;
    assert_true(parse("mpirun -x A=b=c -x HOME --tag-output --wdir /w -- a.out -np 2 : "
                      "-x LD_PRELOAD=my.so -genv B 1 b.out"));
    words_are(&line.programs[0].words, "-env A b=c -wdir /w a.out -np 2");
    words_are(&line.programs[1].words, "-env LD_PRELOAD my.so:ours.so b.out");
    words_are(&line.options, "-prepend-rank -genv B 1");
}

static void other_options_are_refused_by_name(void **state)
{
    (void)state;
    REFUSES("mpirun --mca btl_lambda_compress on a.out", "--mca: btl_lambda_compress is a");
    REFUSES("mpirun --bind-to core a.out", "--bind-to: ");
    REFUSES("mpirun --map-by socket a.out", "--map-by: ");
    REFUSES("mpirun --rank-by node a.out", "--rank-by cannot be used");
    REFUSES("hydra -launcher ssh a.out", "-launcher cannot be used");
    REFUSES("mpirun -np two a.out", "-np: ");
    REFUSES("mpirun -genv A", "-genv lacks a value");
    REFUSES("mpirun a.out :", "name the program");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_fill_the_slots_or_follow_the_plan),
        cmocka_unit_test(mappings_keep_their_meaning),
        cmocka_unit_test(hosts_are_named_by_the_clusters_rules),
        cmocka_unit_test(hydras_list_has_a_rank_for_each_mention_and_begins_again),
        cmocka_unit_test(programs_share_the_slots),
        cmocka_unit_test(options_become_hydras),
        cmocka_unit_test(other_options_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
