/* The reading of a trace's spool, and the bounds on what is kept of it. */
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/tests/unit.h"
#include "testbed/report/output_file.h"
#include "testbed/trace/chrome.h"
#include "testbed/trace/otf2.h"
#include "testbed/trace/path_parts.h"
#include "testbed/trace/report_timeline.h"

#define TOPOLOGY "tree: [{fanout: 2, rate: 1Gbit}]"

static lb_topology *topology;
static uint64_t seed;

static uint32_t below(uint32_t limit)
{
    return (uint32_t)(unit_random(&seed) % limit);
}

static void joining_spans_keeps_their_busy_time_and_longest_queue(void **state)
{
    (void)state;
    lb_link_loads loads = lb_link_loads_new(2, 100);
    lb_time busy = 0;
    for (lb_time time = 0, i = 0; i < 100000; i++, time += 1000 + below(5000)) {
        lb_busy_span span = {time, time + 1000, below(1000), i == 777 ? 9999 : 1};
        busy += span.busy;
        lb_link_loads_add(&loads, 1, span);
    }
    const lb_link_load *load = &loads.by_directed_link[1];
    assert_in_range(load->count, 50, 100);
    for (size_t i = 0; i < load->count; i++)
        busy -= load->spans[i].busy;
    assert_int_equal(busy, 0);
    assert_int_equal(load->spans[0].queue, 9999);
    lb_link_loads_clear(&loads);
}

static void clear_path(lb_critical_path *path)
{
    lb_logged_job job = {.critical_path = path->parts, .critical_path_count = path->part_count};
    lb_record_clear(&lb_logged_job_type, &job);
    free(path->steps);
}

static void a_long_path_s_steps_are_a_fair_sample_and_its_parts_are_exact(void **state)
{
    (void)state;
    lb_path_tally *tally = lb_path_tally_new(0, 1000000, 1000);
    for (lb_time end = 1000000; end > 0; end -= 10) {
        lb_path_piece link = lb_path_piece_of(LB_PART_LINK, 1);
        lb_path_piece work = lb_path_piece_of(LB_PART_COMPUTE, 0);
        link.end = end;
        link.begin = work.end = end - 7;
        work.begin = end - 10;
        lb_path_tally_add(tally, link);
        lb_path_tally_add(tally, work);
    }
    lb_critical_path path = lb_path_tally_finish(tally, topology);
    lb_logged_job job = {.seconds = 1e-3, .critical_path = path.parts, .critical_path_count = 2};
    char *summary = lb_path_summary(&job);
    assert_string_equal(summary, "70% waiting for h1-s0, 30% computing on h0");
    assert_true(path.step_count <= 1001);
    lb_time on_link = 0;
    for (size_t i = 0; i < path.step_count; i++) {
        assert_int_equal(path.steps[i].begin, i ? path.steps[i - 1].end : 0);
        on_link += path.steps[i].part == 0 ? path.steps[i].end - path.steps[i].begin : 0;
    }
    assert_in_range(on_link, 690000, 710000);
    free(summary);
    clear_path(&path);
}

/* Plausible enough to get past the first checks, and otherwise arbitrary. */
static lb_spool_record random_record(uint64_t place)
{
    lb_spool_record record;
    uint32_t words[sizeof record / sizeof(uint32_t)];
    for (size_t i = 0; i < LB_COUNT(words); i++)
        words[i] = below(8) ? below(3) : (uint32_t)unit_random(&seed);
    memcpy(&record, words, sizeof record);
    record.time = below(20) ? 1000 + (lb_time)(place + below(100)) * 10 : record.time;
    record.kind = below(LB_SPOOL_SLICE_WAIT + 2);
    if (place < LB_CHUNK_RECORDS && below(200))
        record.kind = below(10) ? LB_SPOOL_RUN + below(3) : LB_SPOOL_LOAD + below(2);
    if (record.kind == LB_SPOOL_LOAD)
        record.load.end = record.time / 2 + (lb_time)place * 6;
    else if (record.kind == LB_SPOOL_FINISH)
        record.activity.cause = LB_CHUNK_RECORDS - below(10);
    else if (record.kind >= LB_SPOOL_RUN)
        record.activity.cause = place - below(5) - (below(100) > 0);
    return record;
}

static int random_spool(void)
{
    int fd = memfd_create("spool", 0);
    for (uint32_t chunk = 0; chunk < 4; chunk++) {
        static lb_spool_record records[LB_CHUNK_RECORDS];
        for (size_t i = 0; i < LB_CHUNK_RECORDS; i++)
            records[i] = random_record((uint64_t)chunk * LB_CHUNK_RECORDS + i);
        records[0] =
            (lb_spool_record){.kind = chunk ? LB_SPOOL_THREAD_HEADER : LB_SPOOL_KEEPER_HEADER,
                              .writer = {chunk, chunk == 2 ? 2 : 1, 0, chunk == 2}};
        assert_true(lb_write_all(fd, records, sizeof records - (chunk == 3 ? below(1000) : 0)));
    }
    return fd;
}

static void check_outputs(const lb_recording *recording, const lb_critical_path *path)
{
    lb_annotations annotations = lb_annotations_of(recording, path);
    lb_draft draft;
    lb_chrome_trace_print(lb_draft_begin(&draft), recording, &annotations);
    fclose(draft.out);
    json_t *trace = json_loads(draft.text, JSON_DECODE_INT_AS_REAL, NULL);
    assert_true(json_array_size(json_object_get(trace, "traceEvents")) > 100);
    json_decref(trace);
    free(draft.text);

    char folder[] = "/tmp/lambdabed-test-XXXXXX";
    lb_error error = {0};
    lb_otf2_write(mkdtemp(folder), "trace", recording, &annotations, &error);
    lb_folder_remove(folder);
    assert_string_equal(error.text, "");
    lb_annotations_clear(&annotations);

    lb_timeline *timeline = lb_report_timeline(recording, path);
    assert_int_equal(timeline->thread_count, 3);
    lb_record_clear(&lb_timeline_type, timeline);
    free(timeline);
}

static void whatever_programs_write_into_the_spool_the_outputs_are_well_formed(void **state)
{
    (void)state;
    lb_logged_rank ranks[] = {{0, "h0", .thread = 1}, {1, "h\"1\n", .thread = 2}};
    lb_logged_job job = {&(uint32_t){1}, .started = 2000, .finished = 60000, .ranks = ranks,
                         .rank_count = 2};
    for (int round = 0; round < 8; round++) {
        lb_recording recording = {topology,
                                  &(lb_job_list){&job, 1},
                                  .since = 1000,
                                  .length = 90000,
                                  .spool = lb_spool_open(random_spool()),
                                  .circuits = {lb_calloc(1, sizeof(lb_circuit_life)), 1},
                                  .slices = lb_calloc(1, sizeof(lb_traced_slice)),
                                  .slice_count = 1};
        recording.circuits.items[0] = (lb_circuit_life){{1, 0}, 5000, 9000, 15000, 30000};
        recording.slices[0] = (lb_traced_slice){1, 3000, 40000};
        lb_recording_load(&recording);
        lb_critical_path path = lb_critical_path_find(&recording, 0, 50);
        double sum = 0;
        for (size_t i = 0; i < path.part_count; i++)
            sum += path.parts[i].seconds;
        assert_int_equal(llround(sum * LB_SECOND), job.finished - job.started);
        check_outputs(&recording, &path);
        clear_path(&path);
        lb_recording_clear(&recording);
    }
}

int main(void)
{
    topology = lb_topology_parse("pair.yaml", TOPOLOGY, strlen(TOPOLOGY), &(lb_error){0});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(joining_spans_keeps_their_busy_time_and_longest_queue),
        cmocka_unit_test(a_long_path_s_steps_are_a_fair_sample_and_its_parts_are_exact),
        cmocka_unit_test(whatever_programs_write_into_the_spool_the_outputs_are_well_formed),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lb_topology_free(topology);
    return failures;
}
