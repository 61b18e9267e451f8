/* Parsing packets, also damaged ones, and cutting trains into frames. */
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "clock/tests/network.h"
#include "common/tests/unit.h"

#define FIRST_SEQUENCE (UINT32_MAX - 2000) /* so that the numbers wrap round */

static lb_packet *train_of(size_t payload)
{
    return tcp_packet((segment_spec){0, 1, TH_ACK | TH_PUSH | TH_FIN, FIRST_SEQUENCE, 9, payload});
}

/* Over bytes with a right checksum, this gives 0. */
static uint32_t remainder_of(const uint8_t *bytes, size_t size, uint64_t sum)
{
    for (size_t i = 0; i < size; i += 2)
        sum += 256U * bytes[i] + (i + 1 < size ? bytes[i + 1] : 0);
    return sum % UINT16_MAX;
}

static void expect_sound(const lb_packet *frame)
{
    const uint8_t *ip = frame->bytes + frame->ip;
    uint32_t length = frame->size - frame->tcp;
    assert_int_equal(lb_get16(ip + 2), frame->size - frame->ip);
    assert_int_equal(remainder_of(ip, 20, 0), 0);
    assert_int_equal(remainder_of(frame->bytes + frame->tcp, length,
                                  remainder_of(ip + LB_IP_SOURCE, 8, IPPROTO_TCP + length)),
                     0);
}

static void a_train_is_cut_into_the_frames_that_a_nic_would_send(void **state)
{
    (void)state;
    lb_packet *train = train_of(3 * SEGMENT + 101);
    assert_int_equal(train->frames, 4);
    assert_int_equal(lb_packet_all_frames(train), 15);
    for (unsigned i = 0; i < 4; i++) {
        lb_packet *frame = lb_packet_wire_frame(train, i);
        assert_int_equal(frame->size, i < 3 ? FRAME : HEADER + 101);
        assert_int_equal(frame->size, lb_packet_frame_size(train, i));
        assert_int_equal(sequence_of(frame), (uint32_t)(FIRST_SEQUENCE + i * SEGMENT));
        assert_int_equal(frame->bytes[frame->tcp + LB_TCP_FLAGS],
                         i < 3 ? TH_ACK : TH_ACK | TH_PUSH | TH_FIN);
        assert_memory_equal(frame->bytes + HEADER, train->bytes + HEADER + (size_t)i * SEGMENT,
                            frame->size - HEADER);
        expect_sound(frame);
        lb_packet_release(frame);
    }
    lb_packet_release(train);
}

static void a_part_of_a_train_has_the_same_frames(void **state)
{
    (void)state;
    lb_packet *train = train_of(5 * SEGMENT + 1);
    for (unsigned first = 0; first < 6; first++) {
        for (unsigned count = 1; first + count <= 6; count++) {
            lb_packet *part = lb_packet_cut(train, first, count);
            lb_packet *own = lb_packet_wire_frame(part, count - 1);
            lb_packet *original = lb_packet_wire_frame(train, first + count - 1);
            assert_int_equal(own->size, original->size);
            assert_memory_equal(own->bytes, original->bytes, own->size);
            assert_int_equal(part->offload.gso_size, count > 1 ? SEGMENT : 0);
            lb_packet_release(original);
            lb_packet_release(own);
            lb_packet_release(part);
        }
    }
    lb_packet_release(train);
}

static void a_train_takes_the_headers_that_a_switch_gave_its_first_frame(void **state)
{
    (void)state;
    lb_packet *train = train_of(2 * SEGMENT + 7);
    lb_packet *first = lb_packet_wire_frame(train, 0);
    lb_put32(first->bytes + first->ip + LB_IP_DESTINATION, address_of(2));
    lb_packet *rewritten = lb_packet_rewritten(train, first);
    lb_packet *last = lb_packet_wire_frame(rewritten, 2);
    assert_int_equal(lb_get32(last->bytes + last->ip + LB_IP_DESTINATION), address_of(2));
    assert_int_equal(last->bytes[last->tcp + LB_TCP_FLAGS], TH_ACK | TH_PUSH | TH_FIN);
    expect_sound(last);
    assert_null(lb_packet_rewritten(train, last));
    lb_packet_release(last);
    lb_packet_release(rewritten);
    lb_packet_release(first);
    lb_packet_release(train);
}

static void what_is_no_frame_or_cannot_be_cut_is_refused(void **state)
{
    (void)state;
    lb_packet *packet = train_of(10000);
    packet->offload.gso_size = 0;
    assert_false(lb_packet_parse(packet, HEADER + 10000));
    packet->offload.gso_size = 100;
    assert_true(lb_packet_parse(packet, HEADER + 100 * LB_MAX_TRAIN));
    assert_false(lb_packet_parse(packet, HEADER + 100 * LB_MAX_TRAIN + 1));
    packet->offload.gso_type = VIRTIO_NET_HDR_GSO_NONE;
    assert_false(lb_packet_parse(packet, 13));
    assert_false(lb_packet_parse(packet, LB_MAX_FRAME + 1));
    lb_packet_release(packet);
}

/* Each packet has exactly its own room, so the sanitizers see any byte beyond. */
static void damaged_packets_are_refused_or_cut_within_their_bounds(void **state)
{
    (void)state;
    uint64_t seed = 1;
    unsigned accepted = 0;
    lb_packet *sound = train_of(3000);
    for (int round = 0; round < 20000; round++) {
        size_t size = unit_random(&seed) % (round % 2 ? 130 : sound->size);
        lb_packet *packet = lb_packet_new(size);
        memcpy(packet->bytes, sound->bytes, size);
        for (int i = 0; i < 4 && size; i++)
            packet->bytes[unit_random(&seed) % (size < HEADER ? size : HEADER)] =
                (uint8_t)unit_random(&seed);
        packet->offload = (struct virtio_net_hdr){.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
                                                  .gso_type = unit_random(&seed) % 2,
                                                  .gso_size = unit_random(&seed) % 2000,
                                                  .csum_start = unit_random(&seed) % 200,
                                                  .csum_offset = unit_random(&seed) % 20};
        if (lb_packet_parse(packet, size)) {
            size_t payload = 0;
            for (unsigned i = 0; i < packet->frames; i++) {
                lb_packet *frame = lb_packet_wire_frame(packet, i);
                assert_int_equal(frame->size, lb_packet_frame_size(packet, i));
                payload += frame->size - frame->header;
                lb_packet_release(frame);
            }
            assert_int_equal(packet->header + payload, size);
            accepted++;
        }
        lb_packet_release(packet);
    }
    assert_in_range(accepted, 5000, 19000);
    lb_packet_release(sound);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_train_is_cut_into_the_frames_that_a_nic_would_send),
        cmocka_unit_test(a_part_of_a_train_has_the_same_frames),
        cmocka_unit_test(a_train_takes_the_headers_that_a_switch_gave_its_first_frame),
        cmocka_unit_test(what_is_no_frame_or_cannot_be_cut_is_refused),
        cmocka_unit_test(damaged_packets_are_refused_or_cut_within_their_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
