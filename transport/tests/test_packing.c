/* Messages become frames, a byte stream cut anywhere, frames again, and the same messages. */
#include <stdlib.h>
#include <sys/param.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "common/memory.h"
#include "transport/compress/packer.h"
#include "transport/compress/unpacker.h"
#include "transport/tests/data.h"
#include "transport/wire/frame_buffer.h"
#include "transport/wire/frame_reader.h"

#define LARGEST 600000

static lb_packer packer;
static lb_packing packing;
static lb_unpacker unpacker;
static lb_unpacking unpacking;
static lb_reader reader;
static uint8_t body[LARGEST];
static uint8_t wire[2 * LARGEST];
static size_t wire_size, frame_count;
static lb_frame last_frame;
static lb_error error;
static bool as_direct; /* Frames are made as cheap as a direct connection may make them. */
static uint32_t sequence;
static uint8_t final_place[LARGEST];

static int start_afresh(void **state)
{
    (void)state;
    lb_packing_clear(&packing);
    lb_packer_clear(&packer);
    lb_unpacking_clear(&unpacking);
    lb_unpacker_clear(&unpacker);
    lb_reader_clear(&reader);
    memset(&packer, 0, sizeof packer);
    packing = (lb_packing){0};
    unpacker.place = NULL;
    sequence = 0;
    return 0;
}

static void put_on_wire(lb_frame *frame)
{
    frame->sequence = sequence++;
    frame->short_header = as_direct && lb_frame_fits_short_header(frame);
    lb_frame_seal(frame);
    lb_frame_buffer *copy = lb_frame_buffer_as_sent(frame);
    memcpy(wire + wire_size, copy->bytes, lb_frame_size(frame));
    wire_size += lb_frame_size(frame);
    free(copy);
}

/* On a path so slow that only the ratio counts, and no measured time can change the choice. */
static void pack(data_kind kind, size_t size)
{
    make_data(kind, size, body, size);
    lb_message message = {7, (const uint8_t *)"head", 4, body, size};
    wire_size = frame_count = 0;
    for (bool last = false; !last; frame_count++) {
        last = lb_pack(&packer, &packing, &message,
                       (lb_pack_params){LB_MAX_BLOCK, size, 1e6, false}, &last_frame);
        put_on_wire(&last_frame);
    }
}

static lb_read_result peek(lb_frame *frame)
{
    lb_read_result read = lb_reader_peek(&reader, frame, &error);
    if (read != LB_READ_LONG)
        return read;
    uint8_t *place = lb_unpack_place(&unpacker, &unpacking, frame, &error);
    if (place)
        lb_reader_place(&reader, frame, place);
    return place ? LB_READ_MORE : LB_READ_CORRUPT;
}

static lb_unpack_result unpack_what_is_read(lb_message *message)
{
    lb_frame frame;
    lb_read_result read = LB_READ_MORE;
    lb_unpack_result result = LB_UNPACK_MORE;
    while (result == LB_UNPACK_MORE && (read = peek(&frame)) == LB_READ_FRAME) {
        result = lb_unpack(&unpacker, &unpacking, &frame, message, &error);
        lb_reader_drop(&reader, &frame);
    }
    return read == LB_READ_CORRUPT ? LB_UNPACK_CORRUPT : result;
}

static lb_unpack_result unpack(lb_message *message)
{
    uint64_t seed = wire_size;
    lb_unpack_result result = LB_UNPACK_MORE;
    for (size_t at = 0; at < wire_size && result == LB_UNPACK_MORE;) {
        struct iovec space = lb_reader_space(&reader);
        size_t max = 1 + unit_random(&seed) % (seed % 2 ? 50 : 100000);
        size_t size = MIN(MIN(space.iov_len, wire_size - at), max);
        memcpy(space.iov_base, wire + at, size);
        lb_reader_filled(&reader, size);
        at += size;
        result = unpack_what_is_read(message);
    }
    return result;
}

static void round_trip(data_kind kind, size_t size)
{
    pack(kind, size);
    lb_message message = {0};
    assert_int_equal(unpack(&message), LB_UNPACK_MESSAGE);
    assert_int_equal(message.tag, 7);
    assert_int_equal(message.head_size, 4);
    assert_memory_equal(message.head, "head", 4);
    bool passed_through = frame_count == 1 && lb_frame_is_plain(&last_frame);
    assert_ptr_equal(message.body,
                     unpacker.place && !passed_through ? final_place : message.head + 4);
    assert_int_equal(message.body_size, size);
    assert_memory_equal(message.body, body, size);
}

static uint8_t *give_place(const lb_message *message)
{
    assert_memory_equal(message->head, "head", 4);
    return final_place;
}

static void every_method_is_lossless(void **state)
{
    const lb_compression settings[] = {
        {0},
        {.codec_fixed = true},
        {.codec_fixed = true, .filter_fixed = true, .fixed = {LB_CODEC_LZ4, LB_FILTER_DELTA8}},
        {.method = LB_METHOD_WHOLE},
        {.method = LB_METHOD_STREAM, .compression_buffer = 128, .communication_buffer = 524288},
        {.method = LB_METHOD_STREAM, .compression_buffer = 524288, .communication_buffer = 128},
        {.method = LB_METHOD_STREAM, .compression_buffer = 1000, .communication_buffer = 777},
    };
    const size_t sizes[] = {0, 1023, 1024, 24577, LB_MAX_BLOCK + 1, 200001};
    for (size_t i = 0; i < LB_COUNT(settings); i++) {
        start_afresh(state);
        packer.compression = settings[i];
        unpacker.stream_step = settings[i].compression_buffer;
        for (int kind = 0; kind < DATA_KINDS; kind++) {
            unpacker.place = kind % 2 ? give_place : NULL;
            for (size_t j = 0; j < LB_COUNT(sizes); j++)
                round_trip(kind, sizes[j]);
        }
    }
}

static void the_choice_follows_the_data_from_message_to_message(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        round_trip(DATA_NOISE, 262144);
        assert_int_equal(wire_size, 262144 + 4 + 4 * LB_FRAME_HEADER);
        round_trip(DATA_KEYS, 262144);
        assert_int_equal(last_frame.filter, LB_FILTER_SHUFFLE4);
        assert_in_range(wire_size, 262144 / 3.2, 262144 / 3.0);
        round_trip(DATA_DIGITS, 262144);
        assert_int_equal(last_frame.filter, LB_FILTER_NONE);
        assert_in_range(wire_size, 262144 / 2.41, 262144 / 2.25);
        round_trip(DATA_DOUBLES, 262144);
        assert_int_equal(last_frame.filter, LB_FILTER_LINEAR8);
    }
}

static void every_block_starts_on_a_word(void **state)
{
    (void)state;
    make_data(DATA_DOUBLES, 1, body, 100008);
    lb_message message = {.body = body, .body_size = 100008};
    for (size_t limit = 5003; limit <= LB_MAX_BLOCK; limit *= 10) {
        lb_pack_params params = {limit, message.body_size, 1e6, false};
        while (!lb_pack(&packer, &packing, &message, params, &last_frame))
            assert_int_equal(last_frame.plain_size % 8, 0);
    }
}

static void a_stream_is_sent_in_pieces_of_the_communication_buffer(void **state)
{
    (void)state;
    packer.compression = (lb_compression){
        .method = LB_METHOD_STREAM, .compression_buffer = 2048, .communication_buffer = 16384};
    round_trip(DATA_DIGITS, 524288);
    size_t compressed = wire_size - 4 - frame_count * LB_FRAME_HEADER;
    assert_in_range(compressed, 524288 / 2.1, 524288 / 1.9);
    assert_int_equal(frame_count, (compressed + 16383) / 16384);
}

static void expect_flips_to_be_noticed(void **state, size_t bytes)
{
    for (size_t bit = 0; bit < 8 * bytes; bit++) {
        lb_message message;
        wire[bit / 8] ^= 1 << bit % 8;
        assert_int_equal(unpack(&message), LB_UNPACK_CORRUPT);
        wire[bit / 8] ^= 1 << bit % 8;
        start_afresh(state);
    }
}

static void any_flipped_bit_is_noticed_without_waiting_for_more(void **state)
{
    pack(DATA_DIGITS, 1100);
    expect_flips_to_be_noticed(state, wire_size);
    as_direct = true;
    pack(DATA_NOISE, 8);
    as_direct = false;
    assert_int_equal(wire_size, LB_SHORT_HEADER + 4 + 8);
    expect_flips_to_be_noticed(state, wire_size);
}

static void a_short_header_implies_the_number_after_the_last_frames(void **state)
{
    (void)state;
    lb_message message;
    sequence = 1000;
    round_trip(DATA_NOISE, 8);
    as_direct = true;
    round_trip(DATA_NOISE, UINT16_MAX);
    assert_true(last_frame.short_header);
    sequence++;
    pack(DATA_NOISE, 8);
    as_direct = false;
    assert_int_equal(unpack(&message), LB_UNPACK_CORRUPT);
}

/* A body of LARGEST bytes in two unchecked frames. */
static void pack_long(uint32_t first_size, uint32_t second_size)
{
    make_data(DATA_NOISE, first_size, body, LARGEST);
    lb_frame frame = {.type = LB_FRAME_DATA,
                      .block_unchecked = true,
                      .head_size = 4,
                      .block_size = first_size,
                      .plain_size = first_size,
                      .body_size = LARGEST,
                      .head = (const uint8_t *)"head",
                      .block = body};
    wire_size = 0;
    put_on_wire(&frame);
    frame.head_size = 0;
    frame.block = body + LARGEST - second_size;
    frame.block_size = frame.plain_size = second_size;
    put_on_wire(&frame);
}

static void long_blocks_are_read_to_their_place(void **state)
{
    (void)state;
    const uint32_t cuts[] = {1, LB_MAX_BLOCK, LB_MAX_BLOCK + 1, LARGEST / 2, LARGEST - 1};
    for (size_t i = 0; i < 2 * LB_COUNT(cuts); i++) {
        unpacker.place = i % 2 ? give_place : NULL;
        pack_long(cuts[i / 2], LARGEST - cuts[i / 2]);
        lb_message message = {0};
        assert_int_equal(unpack(&message), LB_UNPACK_MESSAGE);
        assert_ptr_equal(message.body, i % 2 ? final_place : message.head + 4);
        assert_memory_equal(message.body, body, LARGEST);
    }
}

static void a_long_frame_is_given_no_place_if_it_is_damaged_or_too_long(void **state)
{
    lb_message message;
    pack_long(LARGEST / 2, LARGEST / 2 + 1);
    assert_int_equal(unpack(&message), LB_UNPACK_CORRUPT);
    assert_contains(error.text, "stated size");
    start_afresh(state);
    pack_long(LARGEST / 2, LARGEST / 2);
    expect_flips_to_be_noticed(state, LB_FRAME_HEADER + 4);
    wire[LB_FRAME_HEADER] ^= 1;
    unpacker.place = give_place; /* which fails on such a head */
    assert_int_equal(unpack(&message), LB_UNPACK_CORRUPT);
}

static void a_frame_that_inflates_past_its_stated_size_is_refused(void **state)
{
    for (int method = LB_METHOD_BLOCK; method <= LB_METHOD_WHOLE; method++) {
        start_afresh(state);
        packer.compression = (lb_compression){
            .method = method, .compression_buffer = 4096, .communication_buffer = 4096};
        pack(DATA_ZEROS, 16000);
        assert_int_equal(frame_count, 1);
        last_frame.body_size = last_frame.plain_size = 8000;
        wire_size = 0;
        put_on_wire(&last_frame); /* with a checksum that is right */
        lb_message message;
        assert_int_equal(unpack(&message), LB_UNPACK_CORRUPT);
        assert_contains(error.text, "stated size");
    }
}

#ifdef __x86_64__
/* The processor's own record of it, or false if it keeps none. */
static bool upper_halves_are_in_use(void)
{
    enum {
        STATE_LEAF = 13,
        HAS_RECORD = 4,
        UPPER_HALVES = 0x44
    };
    unsigned words[4] = {0};
    if (!__builtin_cpu_supports("avx") ||
        !__get_cpuid_count(STATE_LEAF, 1, &words[0], &words[1], &words[2], &words[3]) ||
        !(words[0] & HAS_RECORD))
        return false;
    __asm__ volatile("xgetbv" : "=a"(words[0]), "=d"(words[3]) : "c"(1));
    return words[0] & UPPER_HALVES;
}

/* Otherwise a program's code without AVX is far slower after each message. */
static void vector_registers_are_left_clean(void **state)
{
    (void)state;
    make_data(DATA_DOUBLES, 1, body, 20000);
    lb_message message = {.body = body, .body_size = 20000};
    packer.compression = (lb_compression){.codec_fixed = true, .fixed.codec = LB_CODEC_BITS};
    lb_pack(&packer, &packing, &message, (lb_pack_params){LB_MAX_BLOCK, 20000, 1, false},
            &last_frame);
    assert_false(upper_halves_are_in_use());
    lb_frame_seal(&last_frame);
    assert_false(upper_halves_are_in_use());
}
#endif

#define TEST(name) cmocka_unit_test_teardown(name, start_afresh)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_method_is_lossless),
        TEST(the_choice_follows_the_data_from_message_to_message),
        TEST(every_block_starts_on_a_word),

#ifdef __x86_64__
        TEST(vector_registers_are_left_clean),
#endif
        TEST(a_stream_is_sent_in_pieces_of_the_communication_buffer),
        TEST(any_flipped_bit_is_noticed_without_waiting_for_more),
        TEST(a_short_header_implies_the_number_after_the_last_frames),
        TEST(long_blocks_are_read_to_their_place),
        TEST(a_long_frame_is_given_no_place_if_it_is_damaged_or_too_long),
        TEST(a_frame_that_inflates_past_its_stated_size_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
