#include <stdlib.h>

#include "common/memory.h"
#include "common/tests/unit.h"
#include "scheduler/history.h"

static void the_last_turns_outlive_a_scheduler(void **state)
{
    (void)state;
    char folder[] = "/tmp/lambdabed-history-XXXXXX";
    lb_history history;
    lb_gang_settings settings = {0};
    uint32_t last = 9;
    assert_non_null(mkdtemp(folder));
    assert_true(lb_history_open(&history, folder, &settings, &last, &(lb_error){0}));
    assert_int_equal(last, 0);
    assert_null(lb_history_read(folder, 0));
    lb_history_append(&history, json_pack("{ss si}", "policy", "fcfs", "quantum", 5));
    lb_history_append(&history, json_pack("{si sn}", "id", 1, "ended"));
    const json_int_t turns = 3 * LB_MAX_TURNS;
    for (json_int_t turn = 1; turn <= turns; turn++) {
        lb_history_append(&history, json_pack("{si sI}", "job", 1, "from", turn * LB_SECOND));
        if (turn < turns)
            lb_history_append(&history, json_pack("{si sI}", "job", 1, "to", turn * LB_SECOND + 1));
    }
    lb_history_close(&history);

    assert_true(lb_history_open(&history, folder, &settings, &last, &(lb_error){0}));
    assert_true(last == 1 && settings.policy == LB_POLICY_FCFS && settings.quantum == 5);
    lb_history_close(&history);
    json_t *schedule = lb_history_read(folder, LB_SECOND);
    const json_t *kept = json_object_get(schedule, "turns");
    assert_int_equal(json_array_size(kept), LB_MAX_TURNS);
    assert_true(lb_json_number(json_array_get(kept, 0), "from") == 2 * LB_MAX_TURNS);
    assert_true(json_is_real(json_object_get(json_array_get(kept, LB_MAX_TURNS - 1), "to")));
    json_decref(schedule);

    const char *const names[] = {"jobs", "turns", "turns.old", ""};
    for (size_t i = 0; i < LB_COUNT(names); i++) {
        char *path = lb_format("%s/%s", folder, names[i]);
        assert_int_equal(remove(path), 0);
        free(path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_last_turns_outlive_a_scheduler)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
