/* The ring's protocol and its timing, on the boards of simulator.h. */
#include <sys/param.h>

#include "common/tests/described.h"
#include "transport/awg/tests/simulator.h"

/* By hand from the default model, in nanoseconds: 1,040 and 16 bytes at 2.152 Gbit/s, 500 ns and
 * 10 m of glass, and 1 KiB at 64 MB/s. */
enum {
    FRAME = 3867,
    TOKEN = 60,
    FLIGHT = 550,
    BUS = 16000,
    ACCESS = 1000,
};

static uint8_t data[SIM_MEMORY];

static void start(const lb_awg *model, const char *rings)
{
    uint64_t seed = 7;
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)unit_random(&seed);
    sim_start(model, 1);
    sim_tune(rings);
    sim_settle();
    sim_run_for(LB_MILLISECOND);
}

static void start_default(const char *rings)
{
    lb_awg model = sim_model();
    start(&model, rings);
}

static void a_frame_takes_the_bus_the_token_and_every_hop(void **state)
{
    static const char *const rings[] = {"0", "01", "0123", "042153"};
    for (size_t i = 0; i < 4; i++) {
        lb_time hosts = (lb_time)strlen(rings[i]);
        for (lb_time place = 0; place < hosts; place++) {
            uint32_t writer = (uint32_t)(rings[i][place] - '0');
            start_default(rings[i]);
            lb_time sent = sim.now + ACCESS + BUS + place * (TOKEN + FLIGHT);
            sim_write(writer, 0, data, 1024, NULL);
            sim_settle();
            assert_int_equal(sim.boards[writer].confirmed_at, sent + hosts * (FRAME + FLIGHT));
            assert_memory_equal(sim.boards[0].image, data, 1024);
            sim_end(state);
        }
    }
}

static void nothing_is_seen_before_its_time(void **state)
{
    (void)state;
    lb_awg model = sim_model();
    model.fibre = 200000000; /* a millisecond */
    start(&model, "012");
    sim_run_for(10 * LB_MILLISECOND);
    sim_write(0, 0, "x", 1, &(lb_awg_signal){.host = 2});
    while (!sim.boards[0].image[0])
        sim_run_for(LB_MICROSECOND);
    sim_run_for(990 * LB_MICROSECOND);
    assert_int_equal(sim.boards[1].image[0], 0);
    sim_run_for(LB_MILLISECOND);
    assert_true(sim.boards[1].image[0] == 'x' && !sim.boards[2].image[0] && !sim.boards[2].signals);
    sim_settle();
    assert_int_equal(sim.boards[2].signals, 1);
}

static lb_time time_of_writes(uint32_t writers, size_t size)
{
    lb_time began = sim.now;
    lb_time ended = 0;
    for (uint32_t host = 0; host < writers; host++)
        sim_write(host, 0, data, size, NULL);
    sim_settle();
    for (uint32_t host = 0; host < writers; host++)
        ended = ended > sim.boards[host].confirmed_at ? ended : sim.boards[host].confirmed_at;
    return ended - began;
}

static void one_writer_has_the_rate_of_its_bus_and_many_that_of_the_line(void **state)
{
    (void)state;
    start_default("012345");
    assert_in_range(time_of_writes(1, sizeof data), 256 * BUS, 260 * BUS);
    assert_in_range(time_of_writes(3, sizeof data), 256 * BUS, 268 * BUS);
    assert_in_range(time_of_writes(6, sizeof data), 6 * 256 * FRAME, 7 * 256 * FRAME);
}

static void a_batch_is_followed_by_a_lap_of_the_token(void **state)
{
    (void)state;
    lb_awg model = sim_model();
    model.write = 0;
    model.frames_per_token = 4;
    start(&model, "0123");
    lb_time batch = 3 * FRAME + 4 * (FRAME + FLIGHT) + TOKEN;
    assert_int_equal(time_of_writes(1, 64 * 1024), ACCESS + 16 * batch - TOKEN);
}

static void a_busy_host_does_not_keep_the_token(void **state)
{
    (void)state;
    lb_awg model = sim_model();
    model.write = 0;
    model.frames_per_token = 8;
    start(&model, "012");
    sim_write(0, 0, data, sizeof data, NULL);
    sim_run_for(100 * LB_MICROSECOND);
    lb_time began = sim.now;
    sim_write(2, 0, data, 8, NULL);
    sim_settle();
    assert_in_range(sim.boards[2].confirmed_at - began, 0, 3 * 8 * FRAME);
}

static void writers_get_the_token_as_it_passes_them(void **state)
{
    (void)state;
    lb_awg model = sim_model();
    model.fibre = 200000000;
    start(&model, "0123");
    lb_time lap = lb_awg_lap(&model, 4, 4);
    for (uint64_t random = 1, round = 0; round < 50; round++) {
        lb_time began[4];
        uint32_t host = (uint32_t)(unit_random(&random) % 4);
        for (int i = 0; i < 4; i++, host = (host + 1 + 2 * round) % 4) {
            sim_run_for((lb_time)(unit_random(&random) % (uint64_t)(lap / 4)));
            began[host] = sim.now;
            sim_write(host, 0, data, 4, NULL);
        }
        sim_run_for(4 * lap);
        for (host = 0; host < 4; host++)
            assert_in_range(sim.boards[host].confirmed_at - began[host], lap,
                            2 * lap + 20 * LB_MICROSECOND);
    }
}

/* The model, without the protocol: a token that makes every hop, and four lines. */
enum {
    HOSTS = 4,
    WRITES = 12,
    BATCH = 3
};

typedef struct {
    lb_time begins, ready, back;
    size_t size;
} planned_write;

static lb_time cross(const lb_awg *model, lb_time *line_free, lb_time time, size_t size)
{
    *line_free = MAX(*line_free, time) + lb_awg_line_time(model, size);
    return *line_free + FLIGHT;
}

static void follow_token(const lb_awg *model, planned_write writes[HOSTS][WRITES])
{
    lb_time lines[HOSTS] = {0};
    size_t sent[HOSTS] = {0};
    lb_time token = LB_NEVER;
    for (size_t host = 0; host < HOSTS; host++)
        token = MIN(token, writes[host][0].ready);
    for (size_t host = 0, left = HOSTS * WRITES; left > 0; host = (host + 1) % HOSTS) {
        for (int i = 0; i < BATCH && sent[host] < WRITES; i++, left--) {
            planned_write *next = &writes[host][sent[host]];
            if (next->ready > token)
                break;
            next->back = token;
            for (size_t hop = 0; hop < HOSTS; hop++)
                next->back = cross(model, &lines[(host + hop) % HOSTS], next->back, next->size);
            token = lines[host];
            sent[host]++;
        }
        token = cross(model, &lines[host], token, 0);
    }
}

static void plan_writes(uint64_t *random, planned_write writes[HOSTS][WRITES])
{
    uint64_t spread = 1 + unit_random(random) % 100;
    for (size_t host = 0; host < HOSTS; host++) {
        lb_time time = sim.now;
        for (planned_write *one = writes[host]; one < writes[host] + WRITES; one++) {
            time += (lb_time)(unit_random(random) % spread) * ACCESS;
            *one = (planned_write){time, time + ACCESS, .size = 1 + unit_random(random) % 1024};
        }
    }
}

static void submit_in_time(planned_write writes[HOSTS][WRITES])
{
    size_t done[HOSTS] = {0};
    for (size_t left = HOSTS * WRITES; left > 0; sim_run_for(ACCESS))
        for (uint32_t host = 0; host < HOSTS; host++)
            for (; done[host] < WRITES && writes[host][done[host]].begins == sim.now; left--)
                sim_write(host, 0, data, writes[host][done[host]++].size, NULL);
    sim_settle();
}

static void times_are_those_of_a_circulating_token_whatever_came_before(void **state)
{
    lb_awg model = sim_model();
    model.write = 0;
    model.frames_per_token = BATCH;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        uint64_t random = seed;
        planned_write writes[HOSTS][WRITES];
        start(&model, "0123");
        sim_write((uint32_t)(seed % HOSTS), 0, data, seed, NULL);
        sim_settle();
        sim_claim((uint32_t)(seed / HOSTS % HOSTS), LB_CELL_CLAIM, (lb_claim){.size = 64});
        sim_run_for(100 * LB_MICROSECOND + (lb_time)seed);
        plan_writes(&random, writes);
        follow_token(&model, writes);
        submit_in_time(writes);
        for (size_t host = 0; host < HOSTS; host++)
            assert_int_equal(sim.boards[host].confirmed_at, writes[host][WRITES - 1].back);
        sim_end(state);
    }
}

static void a_signal_is_handed_over_as_it_arrives(void **state)
{
    (void)state;
    start_default("0123");
    lb_time sent = sim.now + ACCESS;
    sim_write(0, 0, NULL, 0, &(lb_awg_signal){.host = 3});
    sim_settle();
    lb_awg model = sim_model();
    assert_int_equal(sim.boards[3].signalled_at, sent + lb_awg_lap(&model, 3, LB_SIGNAL_SIZE));
}

static void a_ring_without_delays_takes_no_time(void **state)
{
    (void)state;
    start(&(lb_awg){.frame = 1024, .memory = SIM_MEMORY, .frames_per_token = 2}, "0123");
    assert_int_equal(time_of_writes(4, 10000), 0);
}

static void a_cut_ring_is_seldom_tried_and_mends(void **state)
{
    (void)state;
    start_default("0123");
    sim.loss = 1;
    sim_write(2, 0, "x", 1, NULL);
    sim_run_for(LB_SECOND);
    size_t before = sim.cells;
    sim_run_for(LB_SECOND);
    assert_in_range(sim.cells - before, 5, 10);
    sim.loss = 0;
    sim_run_for(200 * LB_MILLISECOND);
    assert_int_equal(sim.boards[1].image[0], 'x');
}

static const char *description_of(uint32_t host)
{
    return described(lb_ring_describe(sim.boards[host].ring, out));
}

static void a_board_says_what_it_waits_for(void **state)
{
    (void)state;
    start_default("021");
    uint64_t epoch = sim.boards[0].view.settled;
    char whole[64];
    snprintf(whole, sizeof whole, "ring: h0 h2 h1, epoch %u, is whole\ntoken: is here\n",
             (unsigned)epoch);
    assert_string_equal(description_of(0), whole);
    assert_string_equal(description_of(3), "ring: this host is tuned out\n");
    sim.lose_next = LB_CELL_WRITE;
    sim_write(0, 0, data, 2000, NULL);
    while (sim.lose_next)
        sim_run_for(LB_MICROSECOND);
    sim.loss = 1;
    sim_write(1, 0, "x", 1, NULL);
    sim_run_for(LB_MILLISECOND);
    assert_contains(description_of(0), "own cells sent and not confirmed: 2\nretries without");
    assert_contains(description_of(1), "has been requested\nown cells not sent yet: 1\n");
    sim_tune("012");
    assert_contains(description_of(0), "waits for its gather to come back\n");
    assert_contains(description_of(2), "waits for the leader's commit\n");
    sim.loss = 0;
    sim_settle();
    for (uint32_t host = 0; host < 3; host++)
        assert_null(strstr(description_of(host), "cell"));
}

static void hosts_that_were_out_never_replace_a_running_rings_memory(void **state)
{
    (void)state;
    start_default("0123");
    sim_tune("3");
    sim_write(3, 0, "new", 3, NULL);
    for (int step = 0; step < 3; step++) {
        sim_settle();
        sim_tune(step == 1 ? "" : "0123");
    }
    sim_settle();
    assert_string_equal((char *)sim.boards[0].image, "new");
}

static void an_idle_ring_is_silent(void **state)
{
    (void)state;
    start_default("0123");
    size_t before = sim.cells;
    sim_run_for(LB_SECOND);
    assert_int_equal(sim.cells, before);
}

static void any_one_lost_cell_is_made_up_for(void **state)
{
    for (int type = LB_CELL_WRITE; type <= LB_CELL_COMMIT; type++) {
        start_default("012");
        sim_write(0, 0, data, 3000, NULL);
        sim_settle();
        sim.lose_next = (uint8_t)type;
        sim_tune("0123");
        sim_settle();
        sim_claim(1, LB_CELL_CLAIM, (lb_claim){.size = 100});
        sim_claim(1, LB_CELL_RELEASE, (lb_claim){.offset = LB_ALL_REGIONS});
        sim.lose_next = sim.lost                         ? 0
                        : sim.lose_next == LB_CELL_CHECK ? LB_CELL_SIGNAL
                                                         : sim.lose_next;
        sim_write(2, 3000, data + 3000, 10, &(lb_awg_signal){.host = 1});
        while (sim.lose_next == LB_CELL_SIGNAL)
            sim_run_for(LB_MICROSECOND);
        sim.lose_next = type == LB_CELL_CHECK ? LB_CELL_CHECK : sim.lose_next;
        sim_settle();
        assert_true(sim.lost > 0 && !sim.lose_next);
        assert_int_equal(sim.boards[1].signals, 1);
        assert_memory_equal(sim.boards[3].image, data, 3010);
        assert_true(sim_are_equal(0, 1) && sim_are_equal(0, 2) && sim_are_equal(0, 3));
        sim_end(state);
    }
}

static void rings_apart_go_their_own_ways_and_the_larger_prevails(void **state)
{
    (void)state;
    start_default("01234");
    sim_write(0, 0, "both", 4, NULL);
    sim_claim(0, LB_CELL_CLAIM, (lb_claim){.size = 1000});
    sim_claim(3, LB_CELL_CLAIM, (lb_claim){.size = 64});
    sim_tune("01 234");
    sim_write(0, 4, " few", 4, NULL);
    sim_write(4, 4, " many", 5, NULL);
    sim_settle();
    assert_string_equal((char *)sim.boards[1].image, "both few");
    assert_string_equal((char *)sim.boards[2].image, "both many");
    assert_int_equal(sim.boards[2].view.present, 0x1c);
    assert_int_equal(sim_claim(2, LB_CELL_CLAIM, (lb_claim){0}).in_use, 64);
    uint64_t apart = sim.boards[2].view.settled;
    sim_tune("04132");
    sim_settle();
    assert_string_equal((char *)sim.boards[0].image, "both many");
    assert_true(sim_are_equal(0, 2) && sim_are_equal(1, 2));
    assert_true(sim.boards[0].view.lost_at[0] > apart && sim.boards[2].view.lost_at[3] < apart);
}

/* Each of the first three hosts counts in a slot of its own, and signals the count to the next. */
static uint32_t counts[3], heard[3];

static void check_signal(uint32_t host, const lb_awg_signal *signal)
{
    uint32_t told = 0;
    uint32_t written = 0;
    memcpy(&told, signal->value, sizeof told);
    memcpy(&written, sim.boards[host].image + 4 * signal->host, sizeof written);
    assert_int_equal(told, ++heard[signal->host]);
    assert_int_equal(written, told);
}

static void act_at_random(uint64_t *random)
{
    static const char *const rings[] = {"012345", "054321", "0213", "012 345", "03152 4", "0412"};
    uint32_t host = (uint32_t)(unit_random(random) % SIM_HOSTS);
    uint64_t dice = unit_random(random) % 100;
    size_t size = unit_random(random) % 20000;
    if (dice < 2) {
        sim_settle();
        if (host >= 3 && dice == 0)
            sim_replace(host);
        sim_write(host % 3, 64, data + 1, 20000, NULL);
        sim_run_for(150 * LB_MICROSECOND);
        sim_tune(rings[unit_random(random) % 6]);
    } else if (dice < 50 && host < 3) {
        lb_awg_signal signal = {.host = (host + 1) % 3};
        counts[host]++;
        memcpy(signal.value, &counts[host], sizeof counts[host]);
        sim_write(host, 4 * host, &counts[host], 4, &signal);
    } else if (host < 3 || sim.boards[host].view.present & 1) {
        sim_write(host, 64 + (uint32_t)(unit_random(random) % 30000), data + size, size, NULL);
    }
    sim_run_for((lb_time)(unit_random(random) % 100000));
}

static void copies_end_equal_whatever_is_lost_or_retuned(void **state)
{
    for (uint64_t seed = 1; seed <= 24; seed++) {
        lb_awg model = sim_model();
        model.frames_per_token = seed % 2 ? 256 : 3;
        model.jitter = model.delay = (lb_time)(seed % 3) * 1000;
        start(&model, "012345");
        memset(counts, 0, sizeof counts);
        memset(heard, 0, sizeof heard);
        sim.on_signal = check_signal;
        sim.slowest_hop = (lb_time)(seed % 4) * 10 * LB_MICROSECOND;
        sim.loss = (double)(seed % 5) / 50;
        uint64_t random = sim.random = seed;
        for (int step = 0; step < 400; step++)
            act_at_random(&random);
        sim_settle();
        sim_tune("012345");
        sim_settle();
        assert_memory_equal(counts, heard, sizeof counts);
        for (uint32_t host = 0; host < SIM_HOSTS; host++) {
            assert_true(sim_are_equal(0, host));
            assert_int_equal(sim.boards[host].view.present, 0x3f);
            assert_true(host >= 3 || sim.boards[host].unconfirmed == 0);
        }
        sim_end(state);
    }
}

/* A change may then cost a host its copy, but never leaves copies that differ. */
static void changes_may_overtake_one_another(void **state)
{
    static const char *const rings[] = {"012345", "053", "1 245", "54 3210", "", "123450"};
    for (uint64_t seed = 1; seed <= 100; seed++) {
        start_default("012345");
        sim.slowest_hop = 5 * LB_MICROSECOND;
        sim.loss = (double)(seed % 3) / 20;
        uint64_t random = sim.random = seed;
        for (int step = 0; step < 20; step++) {
            sim_write((uint32_t)(unit_random(&random) % SIM_HOSTS), 0, data + step, 5000, NULL);
            sim_run_for((lb_time)(unit_random(&random) % 150000));
            sim_tune(rings[unit_random(&random) % 6]);
        }
        sim_tune("012345");
        sim_settle();
        for (uint32_t host = 0; host < SIM_HOSTS; host++)
            assert_true(sim_are_equal(0, host) && sim.boards[host].view.present == 0x3f);
        sim_end(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_takes_the_bus_the_token_and_every_hop),
        cmocka_unit_test_teardown(nothing_is_seen_before_its_time, sim_end),
        cmocka_unit_test_teardown(one_writer_has_the_rate_of_its_bus_and_many_that_of_the_line,
                                  sim_end),
        cmocka_unit_test_teardown(a_batch_is_followed_by_a_lap_of_the_token, sim_end),
        cmocka_unit_test_teardown(a_busy_host_does_not_keep_the_token, sim_end),
        cmocka_unit_test_teardown(writers_get_the_token_as_it_passes_them, sim_end),
        cmocka_unit_test(times_are_those_of_a_circulating_token_whatever_came_before),
        cmocka_unit_test_teardown(a_signal_is_handed_over_as_it_arrives, sim_end),
        cmocka_unit_test_teardown(a_ring_without_delays_takes_no_time, sim_end),
        cmocka_unit_test_teardown(a_cut_ring_is_seldom_tried_and_mends, sim_end),
        cmocka_unit_test_teardown(hosts_that_were_out_never_replace_a_running_rings_memory,
                                  sim_end),
        cmocka_unit_test_teardown(a_board_says_what_it_waits_for, sim_end),
        cmocka_unit_test_teardown(an_idle_ring_is_silent, sim_end),
        cmocka_unit_test(any_one_lost_cell_is_made_up_for),
        cmocka_unit_test_teardown(rings_apart_go_their_own_ways_and_the_larger_prevails, sim_end),
        cmocka_unit_test(copies_end_equal_whatever_is_lost_or_retuned),
        cmocka_unit_test(changes_may_overtake_one_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
