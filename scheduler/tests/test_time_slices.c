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

static lb_partition *place(lb_partition *root, lb_ticket *ticket, uint32_t hosts)
{
    lb_ticket_add(ticket, lb_partition_choose(root, hosts, &(uint32_t){0}));
    ticket->runnable = true;
    return ticket->partition;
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
    lb_ticket tickets[6];
    lb_partition *root = tree_of("tree: [{fanout: 8, rate: 1G}]");
    assert_hosts(place(root, &tickets[0], 3), 0, 4);
    assert_hosts(place(root, &tickets[1], 1), 4, 1); /* not below the first */
    assert_hosts(place(root, &tickets[2], 2), 6, 2); /* nor above the second */
    assert_hosts(place(root, &tickets[3], 5), 0, 8);
    assert_hosts(place(root, &tickets[4], 1), 5, 1);
    lb_ticket_remove(&tickets[0]);
    assert_hosts(place(root, &tickets[5], 4), 0, 4);
    lb_partitions_free(root);
}

/* Who runs in each quantum: "a|bc|". */
static const char *transcript(lb_partition *root, lb_ticket *tickets, size_t count, int quanta)
{
    static char text[256];
    static lb_time now;
    char *at = text;
    for (; quanta-- > 0; now++, *at++ = '|') {
        lb_turns_choose(root, now);
        for (size_t i = 0; i < count; i++) {
            if (!lb_ticket_is_chosen(&tickets[i]))
                continue;
            *at++ = (char)('a' + i);
            tickets[i].until = now + 1;
        }
    }
    *at = '\0';
    return text;
}

static void a_partition_runs_its_queue_and_then_its_halves_side_by_side(void **state)
{
    (void)state;
    lb_ticket tickets[5];
    lb_partition *root = tree_of("tree: [{fanout: 4, rate: 1G}]");
    const uint32_t sizes[] = {4, 4, 2, 2, 2};
    for (size_t i = 0; i < LB_COUNT(tickets); i++)
        place(root, &tickets[i], sizes[i]);
    assert_string_equal(transcript(root, tickets, 5, 8), "a|b|cd|de|a|b|cd|de|");
    tickets[0].runnable = tickets[1].runnable = false;
    assert_string_equal(transcript(root, tickets, 5, 4), "cd|de|cd|de|");
    lb_ticket_remove(&tickets[3]);
    tickets[2].runnable = false;
    assert_string_equal(transcript(root, tickets, 5, 2), "e|e|");
    lb_partitions_free(root);
}

static void check_chosen(const lb_ticket *tickets, size_t count)
{
    bool any_runnable = false;
    bool any_chosen = false;
    for (const lb_ticket *one = tickets; one < tickets + count; one++) {
        any_runnable |= one->runnable;
        if (!lb_ticket_is_chosen(one))
            continue;
        any_chosen = true;
        assert_true(one->runnable);
        for (const lb_ticket *other = tickets; other < one; other++)
            assert_false(lb_ticket_is_chosen(other) &&
                         lb_partitions_overlap(one->partition, other->partition));
    }
    assert_int_equal(any_chosen, any_runnable);
}

static void no_two_share_a_host_and_none_starves(void **state)
{
    (void)state;
    uint64_t seed = 8;
    lb_ticket tickets[12] = {0};
    lb_time waits_since[LB_COUNT(tickets)] = {0};
    lb_partition *root = tree_of("tree: [{fanout: 3, rate: 1G}, {fanout: 4, rate: 1G}]");
    for (lb_time now = 0; now < 200000; now++) {
        size_t one = unit_random(&seed) % 600;
        if (one < LB_COUNT(tickets)) {
            lb_ticket_remove(&tickets[one]);
            place(root, &tickets[one], 1 + unit_random(&seed) % (1 + unit_random(&seed) % 12));
            tickets[one].runnable = unit_random(&seed) % 4;
            waits_since[one] = now;
        }
        lb_turns_choose(root, now);
        check_chosen(tickets, LB_COUNT(tickets));
        for (size_t i = 0; i < LB_COUNT(tickets); i++) {
            if (lb_ticket_is_chosen(&tickets[i]) && tickets[i].until == LB_NEVER)
                tickets[i].until = now + 1 + (lb_time)(unit_random(&seed) % 3);
            if (lb_ticket_is_chosen(&tickets[i]) || !tickets[i].runnable)
                waits_since[i] = now;
            assert_in_range(now - waits_since[i], 0, 2 * 3 * LB_COUNT(tickets));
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
