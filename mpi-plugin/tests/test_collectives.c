/* The collectives' schedules, run on numbers in place of messages, and the cost model. */
#include <stdlib.h>

#include "common/memory.h"
#include "common/tests/unit.h"
#include "mpi-plugin/coll/cost_model.h"

#define MIB (UINT64_C(1) << 20)
#define MAX_RANKS 64
#define UNITS 37

static uint64_t buffers[MAX_RANKS][4 * MAX_RANKS];

/* Neither associative nor commutative, so a result shows the whole tree of its operations. */
static uint64_t combine(uint64_t left, uint64_t right)
{
    uint64_t state = unit_random(&left) + right;
    return unit_random(&state);
}

static uint64_t label(uint64_t from, uint64_t to)
{
    return 1 + from * 1000 + to;
}

static size_t list_places(const lb_schedule *schedule, size_t step, uint32_t rank, bool sends,
                          uint64_t *places)
{
    lb_unit_span *spans = lb_calloc(2 * (size_t)schedule->call.ranks, sizeof *spans);
    size_t span_count = lb_schedule_spans(schedule, step, rank, sends, spans);
    size_t count = 0;
    for (size_t i = 0; i < span_count; i++)
        for (uint64_t unit = spans[i].first; unit < spans[i].first + spans[i].count; unit++) {
            assert_true(unit < lb_schedule_buffer(schedule));
            places[count++] = unit;
        }
    free(spans);
    return count;
}

static void run_step(const lb_schedule *schedule, size_t step)
{
    static uint64_t before[MAX_RANKS][4 * MAX_RANKS];
    memcpy(before, buffers, schedule->call.ranks * sizeof *before);
    for (uint32_t from = 0; from < schedule->call.ranks; from++) {
        uint32_t to = lb_schedule_partner(schedule, step, from);
        if (to == LB_NO_PARTNER)
            continue;
        assert_true(to != from && lb_schedule_partner(schedule, step, to) == from);
        uint64_t sources[4 * MAX_RANKS];
        uint64_t targets[4 * MAX_RANKS];
        size_t count = list_places(schedule, step, from, true, sources);
        assert_int_equal(count, list_places(schedule, step, to, false, targets));
        assert_int_equal(count, lb_schedule_sent(schedule, step, from));
        assert_false(schedule->call.kind == LB_BROADCAST && to == schedule->call.root && count);
        for (size_t i = 0; i < count; i++) {
            uint64_t value = before[from][sources[i]];
            uint64_t *own = &buffers[to][targets[i]];
            assert_true(value != 0);
            if (lb_schedule_reduces(schedule, step))
                value = from < to ? combine(value, *own) : combine(*own, value);
            *own = value;
        }
    }
}

/* Open MPI's grouping: the first ranks in pairs until a power of two is left, and then a tree. */
static uint64_t reduced(uint32_t ranks, uint64_t unit)
{
    uint64_t values[MAX_RANKS] = {0};
    uint32_t nodes = 1;
    while (2 * nodes <= ranks)
        nodes *= 2;
    for (uint32_t node = 0, rank = 0; node < nodes; node++) {
        values[node] = label(rank++, unit);
        if (node < ranks - nodes)
            values[node] = combine(values[node], label(rank++, unit));
    }
    for (; nodes > 1; nodes /= 2)
        for (size_t node = 0; node < nodes / 2; node++)
            values[node] = combine(values[2 * node], values[2 * node + 1]);
    return values[0];
}

static void check_schedule(const lb_schedule *schedule)
{
    const lb_collective *call = &schedule->call;
    memset(buffers, 0, sizeof buffers);
    for (uint32_t rank = 0; rank < call->ranks; rank++)
        for (uint32_t unit = 0; unit < call->units; unit++)
            if (call->kind != LB_BROADCAST || rank == call->root)
                buffers[rank][lb_schedule_input(schedule, rank, unit)] =
                    label(rank, call->kind == LB_ALLGATHER ? 0 : unit);
    for (size_t step = 0; step < lb_schedule_steps(schedule); step++)
        run_step(schedule, step);
    for (uint32_t unit = 0; unit < call->units; unit++) {
        uint64_t expected[] = {[LB_BROADCAST] = label(call->root, unit),
                               [LB_ALLREDUCE] = reduced(call->ranks, unit),
                               [LB_ALLGATHER] = label(unit, 0),
                               [LB_ALLTOALL] = 0};
        for (uint32_t rank = 0; rank < call->ranks; rank++) {
            expected[LB_ALLTOALL] = label(unit, rank);
            assert_int_equal(buffers[rank][lb_schedule_output(schedule, rank, unit)],
                             expected[call->kind]);
        }
    }
}

static void check_call(lb_collective call)
{
    lb_schedule all[LB_MAX_SCHEDULES];
    size_t count = lb_schedules_for(&call, all);
    assert_true(count > 0);
    for (size_t i = 0; i < count; i++)
        check_schedule(&all[i]);
}

static void every_schedule_gives_the_right_result_on_any_number_of_ranks(void **state)
{
    (void)state;
    for (uint32_t ranks = 2; ranks <= MAX_RANKS; ranks++) {
        for (uint32_t root = 0; root < ranks; root += 1 + root / 2)
            check_call((lb_collective){LB_BROADCAST, ranks, root, .units = UNITS});
        check_call((lb_collective){LB_ALLREDUCE, ranks, .units = UNITS});
        check_call((lb_collective){LB_ALLGATHER, ranks, .units = ranks});
        check_call((lb_collective){LB_ALLTOALL, ranks, .units = ranks});
        check_call((lb_collective){LB_ALLTOALL, ranks, .units = ranks, .backwards = true});
    }
}

static uint32_t members[MAX_RANKS], hosts[MAX_RANKS], leaves[MAX_RANKS];
static lb_lease_network network;
static lb_coll_resources resources;

/* hybrid-64, with so many ranks on each host. */
static void place(uint32_t slots)
{
    for (uint32_t rank = 0; rank < MAX_RANKS; rank++) {
        members[rank] = rank;
        hosts[rank] = rank / slots;
        leaves[rank] = hosts[rank] / 16;
    }
    network = (lb_lease_network){hosts, leaves, MAX_RANKS, MAX_RANKS,
                                 125e6, 500e6,  4e9,       .setup = 5 * LB_MILLISECOND};
    resources = (lb_coll_resources){&network, members, .ports = 1, .budget = 32, .threshold = 8192};
}

static lb_coll_plan plan_of(lb_collective_kind kind, uint32_t ranks, uint64_t bytes)
{
    uint64_t units = kind == LB_BROADCAST ? bytes : kind == LB_ALLREDUCE ? bytes / 4 : ranks;
    return lb_coll_plan_for(
        &(lb_collective){kind, ranks, .units = units, .unit_size = bytes / units}, &resources);
}

/* A letter for each step: c for circuits, and t for the tree or shared memory. */
static void expect_steps(lb_coll_plan plan, const char *expected)
{
    char steps[LB_MAX_STEPS + 1] = "";
    for (size_t step = 0; plan.pays && step < lb_schedule_steps(&plan.schedule); step++)
        steps[step] = plan.on_circuits[step] ? 'c' : 't';
    assert_string_equal(steps, expected);
}

static void set_ups_favour_few_steps_and_bytes_favour_many(void **state)
{
    (void)state;
    place(1);
    expect_steps(plan_of(LB_ALLREDUCE, 64, 16 * MIB), "ccccccc");
    expect_steps(plan_of(LB_ALLTOALL, 64, 16 * MIB), "cccccc");
    assert_true(plan_of(LB_ALLREDUCE, 64, 1024 * MIB).schedule.halvings >= 4);
    assert_true(plan_of(LB_ALLTOALL, 61, 16 * MIB).schedule.folded);
    network.setup = 0;
    assert_int_equal(
        lb_schedule_steps(&(lb_schedule[]){plan_of(LB_ALLTOALL, 64, 256 * MIB).schedule}[0]), 63);
}

static void the_tree_is_bound_by_its_busiest_link(void **state)
{
    (void)state;
    place(1);
    assert_float_equal(plan_of(LB_BROADCAST, 64, MIB).tree_seconds, MIB / 125e6, 1e-6);
    assert_float_equal(plan_of(LB_ALLGATHER, 64, 64 * MIB).tree_seconds, 63 * MIB / 125e6, 1e-6);
    assert_float_equal(plan_of(LB_ALLREDUCE, 64, 32 * MIB).tree_seconds, 63 * MIB / 125e6, 1e-6);
    assert_float_equal(plan_of(LB_ALLTOALL, 64, 64 * MIB).tree_seconds, 16 * 48 * MIB / 500e6,
                       1e-6);
}

static void small_steps_and_steps_inside_a_host_take_no_circuit(void **state)
{
    (void)state;
    place(1);
    expect_steps(plan_of(LB_ALLGATHER, 64, 8 * MIB), "ttcccc");
    place(4);
    expect_steps(plan_of(LB_ALLTOALL, 64, 4 * MIB), "ttcccc");
    assert_false(plan_of(LB_ALLTOALL, 4, 16 * MIB).pays);
}

static void more_ports_hide_set_ups_if_the_budget_allows(void **state)
{
    (void)state;
    place(1);
    double with_one = plan_of(LB_ALLTOALL, 64, 4 * MIB).seconds;
    resources.ports = 2;
    assert_int_equal(plan_of(LB_ALLTOALL, 64, 4 * MIB).depth, 1);
    resources.budget = 64;
    assert_int_equal(plan_of(LB_ALLTOALL, 64, 4 * MIB).depth, 2);
    assert_true(plan_of(LB_ALLTOALL, 64, 4 * MIB).seconds < 0.6 * with_one);
}

static void it_steps_aside_where_it_would_not_win(void **state)
{
    (void)state;
    for (lb_collective_kind kind = LB_BROADCAST; kind <= LB_ALLTOALL; kind++) {
        place(1);
        assert_true(plan_of(kind, 64, 16 * MIB).pays);
        assert_false(plan_of(kind, 64, MIB / 8).pays);
        resources.budget = 1;
        assert_false(plan_of(kind, 64, 16 * MIB).pays);
        place(1);
        resources.ports = 0;
        assert_false(plan_of(kind, 64, 16 * MIB).pays);
        place(1);
        resources.threshold = 32 * MIB;
        assert_false(plan_of(kind, 64, 16 * MIB).pays);
        place(1);
        network.setup = 500 * LB_MILLISECOND;
        assert_false(plan_of(kind, 64, 16 * MIB).pays);
        place(1);
        network.circuit_rate = 100e6;
        assert_false(plan_of(kind, 16, 16 * MIB).pays);
    }
}

static void it_steps_aside_for_blocks_of_two_gibibytes(void **state)
{
    (void)state;
    place(1);
    uint64_t limit = 2048 * MIB;
    assert_true(plan_of(LB_BROADCAST, 4, limit - 1).pays);
    assert_false(plan_of(LB_BROADCAST, 4, limit).pays);
    for (lb_collective_kind kind = LB_ALLGATHER; kind <= LB_ALLTOALL; kind++) {
        assert_true(plan_of(kind, 4, 4 * (limit - 1)).pays);
        assert_false(plan_of(kind, 4, 4 * limit).pays);
    }
    assert_true(plan_of(LB_ALLREDUCE, 4, 2 * limit).pays);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_schedule_gives_the_right_result_on_any_number_of_ranks),
        cmocka_unit_test(set_ups_favour_few_steps_and_bytes_favour_many),
        cmocka_unit_test(the_tree_is_bound_by_its_busiest_link),
        cmocka_unit_test(small_steps_and_steps_inside_a_host_take_no_circuit),
        cmocka_unit_test(more_ports_hide_set_ups_if_the_budget_allows),
        cmocka_unit_test(it_steps_aside_where_it_would_not_win),
        cmocka_unit_test(it_steps_aside_for_blocks_of_two_gibibytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
