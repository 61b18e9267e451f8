/* The debugger's handling of text: gdb's MI records, merged stacks and sets of ranks. */
#include <stdlib.h>

#include "common/memory.h"
#include "common/tests/unit.h"
#include "debugger/mi.h"
#include "debugger/stack_tree.h"
#include "scheduler/ranges.h"

static const char stack[] = "^done,stack=[frame={level=\"0\",func=\"a=b\\\"\\303\\n\",args=[]},"
                            "frame={level=\"1\",func=\"main\",line=\"7\"}],ids=[\"1\",\"2\"]";

static void lines_become_records(void **state)
{
    (void)state;
    lb_mi_record *record = lb_mi_parse(stack);
    assert_string_equal(record->kind, "^done");
    assert_int_equal(record->frame_count, 2);
    assert_string_equal(record->frames[0].function, "a=b\"\303\n");
    assert_null(record->frames[0].at.line);
    assert_int_equal(lb_mi_number(record->frames[1].at.line), 7);
    lb_mi_free(record);
    record = lb_mi_parse("^done,stack=[frame={level=\"0\"}]");
    assert_string_equal(record->kind, "^error");
    assert_contains(record->message, "'stack[0].func' is missing");
    lb_mi_free(record);
    record = lb_mi_parse("*stopped,wpt={number=\"2\",exp=\"x\"},value={old=\"0\",new=\"1\"}");
    assert_string_equal(record->watchpoint->number, "2");
    assert_string_equal(record->change->after, "1");
    assert_null(record->value);
    lb_mi_free(record);
    assert_null(lb_mi_parse("(gdb) "));
    assert_null(lb_mi_parse(
        "^done,a=[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]"));
}

static void any_text_survives_quoting_and_no_damage_breaks_the_parser(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 5000; round++) {
        char text[24] = "";
        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = "\"\\\n\r a7,{[=]}"[unit_random(&seed) % 13];
        char *quoted = lb_mi_quote(text);
        char *line = lb_format("~%s", quoted);
        lb_mi_record *record = lb_mi_parse(line);
        assert_string_equal(record->text, text);
        assert_null(strchr(quoted, '\n'));
        char *damaged =
            lb_format("%.*s%.3s", (int)(unit_random(&seed) % sizeof stack), stack, text);
        lb_mi_free(lb_mi_parse(damaged));
        lb_mi_free(record);
        free(damaged);
        free(line);
        free(quoted);
    }
}

static void stacks_merge_from_the_outside(void **state)
{
    (void)state;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    lb_stack_tree *tree = lb_stack_tree_new(6);
    for (size_t rank = 0; rank < 6; rank++)
        lb_stack_tree_enter(lb_stack_tree_enter(lb_stack_tree_enter(tree, "main", rank),
                                                rank == 3 ? "g" : "f", rank),
                            "MPI_Recv", rank);
    lb_stack_tree_print(tree, out);
    fclose(out);
    assert_string_equal(text, "[0-5] main\n  [0-2,4-5] f\n    [0-2,4-5] MPI_Recv\n"
                              "  [3] g\n    [3] MPI_Recv\n");
    lb_stack_tree_free(tree);
    free(text);
}

static void sets_of_ranks_go_there_and_back(void **state)
{
    (void)state;
    lb_error error;
    bool set[8];
    for (unsigned bits = 1; bits < 256; bits++) {
        bool wanted[8];
        for (size_t rank = 0; rank < 8; rank++)
            wanted[rank] = bits >> rank & 1;
        char *text = lb_ranges_text(wanted, 8);
        assert_true(lb_ranges_parse(text, set, 8, &error));
        assert_memory_equal(set, wanted, sizeof set);
        free(text);
    }
    assert_true(lb_ranges_parse(" 1 - 2, 7 ", set, 8, &error) && set[2] && !set[3]);
    const char *const bad[] = {"", "1,", "-1", "3-1", "8", "0-99999999999999999999", "1 2", "x"};
    for (size_t i = 0; i < LB_COUNT(bad); i++)
        assert_false(lb_ranges_parse(bad[i], set, 8, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_become_records),
        cmocka_unit_test(any_text_survives_quoting_and_no_damage_breaks_the_parser),
        cmocka_unit_test(stacks_merge_from_the_outside),
        cmocka_unit_test(sets_of_ranks_go_there_and_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
