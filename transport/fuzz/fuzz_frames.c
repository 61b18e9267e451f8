/* A byte stream, through the reader, to the unpacker and to a relay. Each frame gets the right
 * checksum first, or the fuzzer would never see what lies behind that. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/tests/fuzz.h"
#include "transport/compress/unpacker.h"
#include "transport/relay/relay.h"
#include "transport/wire/frame_buffer.h"
#include "transport/wire/frame_reader.h"

#define RANKS 4

static lb_unpacker unpacker;

static void on_send(void *context, const lb_hop *hop, const lb_frame *frame)
{
    (void)context;
    assert(hop->via < RANKS);
    free(lb_frame_buffer_new(frame));
}

static void on_deliver(void *context, lb_frame_buffer *buffer)
{
    (void)context;
    free(buffer);
}

static void on_acknowledged(void *context, const lb_relay_ack *ack)
{
    (void)context;
    assert(ack->rank < RANKS);
}

static void take(lb_relay *relay, lb_unpacking *unpacking, lb_frame frame)
{
    lb_error error;
    lb_message message;
    lb_frame_seal(&frame);
    if (frame.block_size <= LB_MAX_BLOCK)
        lb_relay_receive(relay, &frame, 0, &error);
    lb_relay_acknowledge(relay, 0);
    lb_unpack_result result = lb_unpack(&unpacker, unpacking, &frame, &message, &error);
    if (result == LB_UNPACK_CORRUPT)
        lb_unpacking_clear(unpacking);
    if (result == LB_UNPACK_MESSAGE && message.body_size > 0)
        (void)((const volatile uint8_t *)message.head)[message.head_size + message.body_size - 1];
}

static lb_read_result peek(lb_reader *reader, lb_unpacking *unpacking, lb_frame *frame)
{
    lb_error error;
    lb_read_result result = lb_reader_peek(reader, frame, &error);
    if (result != LB_READ_LONG)
        return result;
    lb_frame_seal(frame);
    uint8_t *place = lb_unpack_place(&unpacker, unpacking, frame, &error);
    if (place)
        lb_reader_place(reader, frame, place);
    return place ? LB_READ_MORE : LB_READ_CORRUPT;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lb_relay *relay = lb_relay_new(
        0, RANKS,
        &(lb_relay_io){.send = on_send, .deliver = on_deliver, .acknowledged = on_acknowledged});
    lb_reader reader = {0};
    lb_unpacking unpacking = {0};
    lb_read_result result = LB_READ_MORE;
    while (size > 0 && result == LB_READ_MORE) {
        struct iovec space = lb_reader_space(&reader);
        size_t piece = MIN(MIN(space.iov_len, size), 1 + (size_t)data[size - 1] * 7);
        memcpy(space.iov_base, data, piece);
        lb_reader_filled(&reader, piece);
        data += piece;
        size -= piece;
        lb_frame frame;
        while ((result = peek(&reader, &unpacking, &frame)) == LB_READ_FRAME) {
            take(relay, &unpacking, frame);
            lb_reader_drop(&reader, &frame);
        }
    }
    lb_unpacking_clear(&unpacking);
    lb_unpacker_clear(&unpacker);
    lb_reader_clear(&reader);
    lb_relay_free(relay);
    return 0;
}
