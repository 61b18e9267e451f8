/* The scheduler's history files, across a restart. */
#include "common/files.h"
#include "common/membership.h"
#include "common/tests/unit.h"
#include "scheduler/history.h"
#include "scheduler/permit.h"

static double seconds_at(const json_t *list, size_t index, const char *key)
{
    const json_t *value = json_object_get(json_array_get(list, index), key);
    assert_true(json_is_real(value));
    return json_real_value(value);
}

static void write_slices(lb_history *history, lb_time count)
{
    for (lb_time number = 1; number <= count; number++) {
        lb_time from = number * LB_SECOND;
        lb_time_slice slice = {1, from, from + LB_SECOND / 4, from + LB_SECOND / 2, true};
        lb_history_append(history, (lb_history_entry){.slice_begun = &slice});
        if (number < count)
            lb_history_append(history, (lb_history_entry){.slice_ended = &slice});
    }
}

static void the_last_time_slices_outlive_a_scheduler(void **state)
{
    (void)state;
    char folder[] = "/tmp/lambdabed-history-XXXXXX";
    lb_history history;
    lb_gang_settings settings = {0};
    uint32_t last = 9;
    assert_non_null(mkdtemp(folder));
    assert_true(lb_history_open(&history, folder, &settings, &last, &(lb_error){0}));
    assert_int_equal(last, 0);
    assert_null(lb_history_read(folder, 0, LB_NO_USER));
    lb_gang_job_record job = {.id = 1, .command = "program", .ended = LB_GANG_UNKNOWN};
    lb_history_append(&history,
                      (lb_history_entry){.settings = &(lb_gang_settings){LB_POLICY_FCFS, 5}});
    lb_history_append(&history, (lb_history_entry){.job = &job});
    fputs("{\"id\":2}\n", history.jobs); /* An incomplete record is no job. */
    write_slices(&history, 3 * LB_MAX_TIME_SLICES);
    lb_history_close(&history);

    assert_true(lb_history_open(&history, folder, &settings, &last, &(lb_error){0}));
    assert_true(last == 1 && settings.policy == LB_POLICY_FCFS && settings.quantum == 5);
    lb_history_close(&history);
    json_t *schedule = lb_history_read(folder, LB_SECOND, LB_NO_USER);
    const json_t *jobs = json_object_get(schedule, "jobs");
    const json_t *kept = json_object_get(schedule, "turns");
    assert_int_equal(json_array_size(kept), LB_MAX_TIME_SLICES);
    assert_true(seconds_at(kept, 0, "from") == 2 * LB_MAX_TIME_SLICES);
    assert_true(seconds_at(kept, 0, "to") == 2 * LB_MAX_TIME_SLICES + 0.25);
    assert_true(seconds_at(kept, 0, "drained") == 2 * LB_MAX_TIME_SLICES + 0.5);
    assert_true(seconds_at(kept, LB_MAX_TIME_SLICES - 1, "to") == seconds_at(jobs, 0, "ended"));
    assert_true(json_is_null(json_object_get(json_array_get(jobs, 0), "turns")));
    json_decref(schedule);
    lb_folder_remove(folder);
}

static void a_permit_lasts_from_placement_to_the_end(void **state)
{
    (void)state;
    char folder[] = "/tmp/lambdabed-history-XXXXXX";
    lb_history history;
    lb_gang_settings settings = {0};
    assert_non_null(mkdtemp(folder));
    assert_true(lb_history_open(&history, folder, &settings, &(uint32_t){0}, &(lb_error){0}));
    lb_gang_job_record job = {.id = 1, .user = 7, .command = "x", .ended = LB_GANG_UNKNOWN};
    lb_history_append(&history, (lb_history_entry){.job = &job});
    assert_false(lb_permit_allows(folder, 1, 7, NULL));
    job.partition = (char *[]){"h2", "h3"};
    job.partition_size = 2;
    lb_history_append(&history, (lb_history_entry){.job = &job});
    assert_true(lb_permit_allows(folder, 1, 7, NULL) && lb_permit_allows(folder, 1, 7, "h3"));
    assert_false(lb_permit_allows(folder, 1, 7, "h1"));
    assert_false(lb_permit_allows(folder, 1, 8, "h3"));
    assert_false(lb_permit_allows(folder, 2, 7, "h3"));
    lb_history_close(&history);

    /* The next scheduler finds that the job has died with its predecessor. */
    assert_true(lb_history_open(&history, folder, &settings, &(uint32_t){0}, &(lb_error){0}));
    lb_history_close(&history);
    assert_false(lb_permit_allows(folder, 1, 7, NULL));
    lb_folder_remove(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_last_time_slices_outlive_a_scheduler),
                                       cmocka_unit_test(a_permit_lasts_from_placement_to_the_end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
