/* The accounting of a queue in the AWG's memory: its room and its acknowledgements. */
#include "common/tests/unit.h"
#include "transport/awg/path/ring_buffer.h"

#define SIZE 4096

/* Each byte of the memory is marked with its frame for as long as that is not consumed. */
static void no_frame_is_written_over_before_it_is_consumed(void **state)
{
    (void)state;
    static uint32_t owners[2 * SIZE];
    lb_ring_buffer queue;
    lb_ring_buffer_init(&queue);
    queue.region = (lb_region){0, SIZE};
    uint32_t sent = UINT32_MAX - 1000;
    uint32_t consumed = sent;
    size_t moves = 0;
    for (size_t i = 0; i < 2 * SIZE; i++)
        owners[i] = sent - 1;
    for (uint64_t random = 1, step = 0; step < 20000; step++) {
        uint32_t size = 1 + (uint32_t)(unit_random(&random) % (SIZE / 3));
        if (size <= lb_ring_buffer_room(&queue)) {
            uint32_t offset = lb_ring_buffer_add(&queue, sent, size, NULL);
            assert_in_range(offset, queue.region.offset,
                            queue.region.offset + queue.region.size - size);
            for (uint32_t at = offset; at < offset + size; owners[at++] = sent)
                assert_true(lb_before(owners[at], consumed));
            sent++;
        } else {
            assert_true(consumed != sent);
            consumed += 1 + (uint32_t)(unit_random(&random) % (sent - consumed));
            lb_ring_buffer_consumed(&queue, consumed);
        }
        lb_ring_buffer_take_retired(&queue);
        if (size % 20 == 0 && !queue.retired.size)
            lb_ring_buffer_move(&queue, (lb_region){++moves % 2 * SIZE, SIZE / 2 + size});
    }
    assert_true(moves > 100);
    lb_ring_buffer_clear(&queue, NULL);
}

static void an_ack_is_requested_once_a_quarter_waits_or_the_queue_is_full(void **state)
{
    (void)state;
    lb_ring_buffer queue;
    lb_ring_buffer_init(&queue);
    queue.region = (lb_region){0, 400};
    lb_ring_buffer_add(&queue, 0, 60, NULL);
    assert_false(lb_ring_buffer_take_ack_request(&queue, false));
    lb_ring_buffer_consumed(&queue, 1);
    lb_ring_buffer_add(&queue, 1, 60, NULL);
    assert_false(lb_ring_buffer_take_ack_request(&queue, false));
    lb_ring_buffer_add(&queue, 2, 60, NULL);
    assert_true(lb_ring_buffer_take_ack_request(&queue, false));
    assert_false(lb_ring_buffer_take_ack_request(&queue, true));
    lb_ring_buffer_add(&queue, 3, 1, NULL);
    assert_true(lb_ring_buffer_take_ack_request(&queue, true));
    lb_ring_buffer_clear(&queue, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_frame_is_written_over_before_it_is_consumed),
        cmocka_unit_test(an_ack_is_requested_once_a_quarter_waits_or_the_queue_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
