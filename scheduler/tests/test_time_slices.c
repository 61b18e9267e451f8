/* How jobs are placed on partitions, and which of them run in each time slice. */
#include <stdio.h>

#include "common/memory.h"
#include "common/tests/unit.h"
#include "scheduler/head/time_slices.h"

static lb_partition *tree_of(const char *text)
{
    lb_error error;
    lb_topology *topology = lb_topology_parse("t", text, strlen(text), &error);
    assert_non_null(topology);
    lb_partition *root = lb_partitions_new(topology);
    lb_topology_free(topology);
    return root;
}

static lb_partition *place(lb_partition *root, lb_queue_entry *entry, uint32_t hosts)
{
    lb_queue_entry_add(entry, lb_partition_choose(root, hosts, &(uint32_t){0}));
    entry->runnable = true;
    return entry->partition;
}

#define assert_hosts(partition, from, size)                                                        \
    do {                                                                                           \
        const lb_partition *found = (partition);                                                   \
        assert_int_equal(found->first, from);                                                      \
        assert_int_equal(found->count, size);                                                      \
    } while (0)

static void halves_keep_switches_whole(void **state)
{
    (void)state;
    lb_partition *root = tree_of("tree: [{fanout: 4, rate: 1G}, {fanout: 3, rate: 1G}]");
    assert_hosts(root->halves[0], 0, 8);
    assert_hosts(root->halves[1], 8, 4);
    assert_hosts(root->halves[0]->halves[1], 4, 4);
    assert_hosts(root->halves[1]->halves[1], 10, 2);
    assert_null(lb_partition_choose(root, 13, &(uint32_t){0}));
    lb_partitions_free(root);
}

static void a_job_goes_to_the_least_loaded_partition_that_just_fits(void **state)
{
    (void)state;
    lb_queue_entry entries[6];
    lb_partition *root = tree_of("tree: [{fanout: 8, rate: 1G}]");
    assert_hosts(place(root, &entries[0], 3), 0, 4);
    assert_hosts(place(root, &entries[1], 1), 4, 1); /* not below the first */
    assert_hosts(place(root, &entries[2], 2), 6, 2); /* nor above the second */
    assert_hosts(place(root, &entries[3], 5), 0, 8);
    assert_hosts(place(root, &entries[4], 1), 5, 1);
    lb_queue_entry_remove(&entries[0]);
    assert_hosts(place(root, &entries[5], 4), 0, 4);
    lb_partitions_free(root);
}

/* Who runs in each quantum: "a|bc|". */
static const char *transcript(lb_partition *root, lb_queue_entry *entries, size_t count, int quanta)
{
    static char text[256];
    static lb_time now;
    char *at = text;
    for (; quanta-- > 0; now++, *at++ = '|') {
        lb_time_slices_choose(root, now);
        for (size_t i = 0; i < count; i++) {
            if (!lb_queue_entry_is_chosen(&entries[i]))
                continue;
            *at++ = (char)('a' + i);
            entries[i].until = now + 1;
        }
    }
    *at = '\0';
    return text;
}

static void a_partition_runs_its_queue_and_then_its_halves_side_by_side(void **state)
{
    (void)state;
    lb_queue_entry entries[5];
    lb_partition *root = tree_of("tree: [{fanout: 4, rate: 1G}]");
    const uint32_t sizes[] = {4, 4, 2, 2, 2};
    for (size_t i = 0; i < LB_COUNT(entries); i++)
        place(root, &entries[i], sizes[i]);
    assert_string_equal(transcript(root, entries, 5, 8), "a|b|cd|de|a|b|cd|de|");
    entries[0].runnable = entries[1].runnable = false;
    assert_string_equal(transcript(root, entries, 5, 4), "cd|de|cd|de|");
    lb_queue_entry_remove(&entries[3]);
    entries[2].runnable = false;
    assert_string_equal(transcript(root, entries, 5, 2), "e|e|");
    lb_partitions_free(root);
}

static void check_chosen(const lb_queue_entry *entries, size_t count)
{
    bool any_runnable = false;
    bool any_chosen = false;
    for (const lb_queue_entry *one = entries; one < entries + count; one++) {
        any_runnable |= one->runnable;
        if (!lb_queue_entry_is_chosen(one))
            continue;
        any_chosen = true;
        assert_true(one->runnable);
        for (const lb_queue_entry *other = entries; other < one; other++)
            assert_false(lb_queue_entry_is_chosen(other) &&
                         lb_partitions_overlap(one->partition, other->partition));
    }
    assert_int_equal(any_chosen, any_runnable);
}

static void no_two_share_a_host_and_none_starves(void **state)
{
    (void)state;
    uint64_t seed = 8;
    lb_queue_entry entries[12] = {0};
    lb_time waits_since[LB_COUNT(entries)] = {0};
    lb_partition *root = tree_of("tree: [{fanout: 3, rate: 1G}, {fanout: 4, rate: 1G}]");
    for (lb_time now = 0; now < 200000; now++) {
        size_t one = unit_random(&seed) % 600;
        if (one < LB_COUNT(entries)) {
            lb_queue_entry_remove(&entries[one]);
            place(root, &entries[one], 1 + unit_random(&seed) % (1 + unit_random(&seed) % 12));
            entries[one].runnable = unit_random(&seed) % 4;
            waits_since[one] = now;
        }
        lb_time_slices_choose(root, now);
        check_chosen(entries, LB_COUNT(entries));
        for (size_t i = 0; i < LB_COUNT(entries); i++) {
            if (lb_queue_entry_is_chosen(&entries[i]) && entries[i].until == LB_NEVER)
                entries[i].until = now + 1 + (lb_time)(unit_random(&seed) % 3);
            if (lb_queue_entry_is_chosen(&entries[i]) || !entries[i].runnable)
                waits_since[i] = now;
            assert_in_range(now - waits_since[i], 0, 2 * 3 * LB_COUNT(entries));
        }
    }
    lb_partitions_free(root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_keep_switches_whole),
        cmocka_unit_test(a_job_goes_to_the_least_loaded_partition_that_just_fits),
        cmocka_unit_test(a_partition_runs_its_queue_and_then_its_halves_side_by_side),
        cmocka_unit_test(no_two_share_a_host_and_none_starves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
