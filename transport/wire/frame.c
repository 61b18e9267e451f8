#include "transport/wire/frame.h"

#include <stdlib.h>
#include <xxhash.h>

#include "common/memory.h"
#include "transport/wire/bytes.h"

#ifdef LB_HAVE_XXH_DISPATCH
#include <immintrin.h>
#include <xxh_x86dispatch.h> /* picks the widest vectors at run time */
#endif

#define MORE 0x80      /* in the type's byte */
#define SHORT 0x70     /* in the same place */
#define UNCHECKED 0x80 /* in the form's byte, or in the first of a short header */
#define FORM 0x0f      /* The precedence lies between this and that. */
#define PRECEDENCE_SHIFT 4

static size_t header_size(const lb_frame *frame)
{
    return frame->short_header ? LB_SHORT_HEADER : LB_FRAME_HEADER;
}

size_t lb_frame_size(const lb_frame *frame)
{
    return header_size(frame) + frame->head_size + frame->block_size;
}

bool lb_frame_is_plain(const lb_frame *frame)
{
    return frame->type == LB_FRAME_DATA && frame->form == LB_FORM_BLOCK && !frame->codec &&
           !frame->filter && frame->block_size == frame->plain_size;
}

bool lb_frame_fits_short_header(const lb_frame *frame)
{
    return lb_frame_is_plain(frame) && frame->block_size == frame->body_size &&
           frame->body_size <= UINT16_MAX;
}

/* The sizes must be trusted before the rest of the frame is there to be checked, or a damaged one
 * would have the reader wait for ever. So one byte makes the header's bytes add up to 0. */
static uint8_t sum_of(const uint8_t *header, size_t size)
{
    uint8_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += header[i];
    return sum;
}

static void write_short_header(const lb_frame *frame, uint8_t header[LB_SHORT_HEADER])
{
    const uint8_t small[6] = {SHORT | (frame->block_unchecked ? UNCHECKED : 0), frame->tag,
                              frame->head_size, (uint8_t)frame->block_size,
                              (uint8_t)(frame->block_size >> 8)};
    memcpy(header, small, sizeof small);
    lb_put32(header + sizeof small, frame->checksum);
    header[5] -= sum_of(header, LB_SHORT_HEADER);
}

static void write_full_header(const lb_frame *frame, uint8_t header[LB_FRAME_HEADER])
{
    const uint8_t small[8] = {frame->type | (frame->more ? MORE : 0),
                              frame->hops,
                              frame->tag,
                              frame->head_size,
                              frame->form | frame->precedence << PRECEDENCE_SHIFT |
                                  (frame->block_unchecked ? UNCHECKED : 0),
                              frame->codec,
                              frame->filter};
    const uint32_t large[8] = {frame->block_size,  frame->plain_size,      frame->body_size,
                               frame->sequence,    frame->routed_sequence, frame->origin,
                               frame->destination, frame->checksum};
    memcpy(header, small, sizeof small);
    for (size_t i = 0; i < LB_COUNT(large); i++)
        lb_put32(header + sizeof small + 4 * i, large[i]);
    header[7] -= sum_of(header, LB_FRAME_HEADER);
}

size_t lb_frame_write_header(const lb_frame *frame, uint8_t header[LB_FRAME_HEADER])
{
    if (frame->short_header)
        write_short_header(frame, header);
    else
        write_full_header(frame, header);
    return header_size(frame);
}

bool lb_frame_begins_short_header(uint8_t first_byte)
{
    return first_byte & SHORT;
}

bool lb_frame_read_short_header(const uint8_t *header, uint32_t sequence, lb_frame *frame,
                                lb_error *error)
{
    uint32_t size = header[3] | (uint32_t)header[4] << 8;
    *frame = (lb_frame){
        .type = LB_FRAME_DATA,
        .short_header = true,
        .block_unchecked = header[0] & UNCHECKED,
        .tag = header[1],
        .head_size = header[2],
        .block_size = size,
        .plain_size = size,
        .body_size = size,
        .sequence = sequence,
        .checksum = lb_get32(header + 6),
        .head = header + LB_SHORT_HEADER,
        .block = header + LB_SHORT_HEADER + header[2],
    };
    return ((header[0] & ~UNCHECKED) == SHORT && sum_of(header, LB_SHORT_HEADER) == 0) ||
           lb_fail(error, "a frame's header is damaged");
}

bool lb_frame_read_header(const uint8_t *header, lb_frame *frame, lb_error *error)
{
    *frame = (lb_frame){
        .type = header[0] & ~MORE,
        .more = header[0] & MORE,
        .hops = header[1],
        .tag = header[2],
        .head_size = header[3],
        .form = header[4] & FORM,
        .precedence = (header[4] & ~UNCHECKED) >> PRECEDENCE_SHIFT,
        .block_unchecked = header[4] & UNCHECKED,
        .codec = header[5],
        .filter = header[6],
        .block_size = lb_get32(header + 8),
        .plain_size = lb_get32(header + 12),
        .body_size = lb_get32(header + 16),
        .sequence = lb_get32(header + 20),
        .routed_sequence = lb_get32(header + 24),
        .origin = lb_get32(header + 28),
        .destination = lb_get32(header + 32),
        .checksum = lb_get32(header + 36),
    };
    if (sum_of(header, LB_FRAME_HEADER) != 0)
        return lb_fail(error, "a frame's header is damaged");
    if (frame->type < LB_FRAME_DATA || frame->type > LB_FRAME_BYE || frame->form >= LB_FORM_COUNT)
        return lb_fail(error, "a frame is of no known type");
    if (frame->block_unchecked && !lb_frame_is_plain(frame))
        return lb_fail(error, "a compressed block has no checksum");
    size_t limit = frame->block_unchecked ? LB_MAX_LONG_BLOCK : LB_MAX_BLOCK;
    if (frame->block_size > limit || frame->plain_size > limit || frame->body_size > LB_MAX_BODY)
        return lb_fail(error, "a frame states a size beyond the limits");
    frame->head = header + LB_FRAME_HEADER;
    frame->block = frame->head + frame->head_size;
    return true;
}

#ifdef LB_HAVE_XXH_DISPATCH
/* libxxhash leaves the upper halves of the vector registers in use. Until they are cleared, the
 * program's own floating-point code, if built without AVX, runs at about half its speed. */
__attribute__((target("avx"))) static void clear_upper_halves(void)
{
    _mm256_zeroupper();
}
#endif

static uint32_t checksum_of(const lb_frame *frame)
{
    lb_frame fixed = *frame;
    fixed.hops = 0;
    fixed.checksum = 0;
    uint8_t start[LB_FRAME_HEADER + LB_MAX_HEAD];
    size_t size = lb_frame_write_header(&fixed, start);
    if (frame->head_size)
        memcpy(start + size, frame->head, frame->head_size);
    /* A short header does not hold the sequence number. */
    uint64_t sum = XXH3_64bits(start, size + frame->head_size) + frame->sequence;
    if (!frame->block_unchecked)
        sum += XXH3_64bits(frame->block, frame->block_size);
#ifdef LB_HAVE_XXH_DISPATCH
    if (__builtin_cpu_supports("avx"))
        clear_upper_halves();
#endif
    return (uint32_t)sum;
}

void lb_frame_seal(lb_frame *frame)
{
    frame->checksum = checksum_of(frame);
}

bool lb_frame_check(const lb_frame *frame, lb_error *error)
{
    return frame->checked || frame->checksum == checksum_of(frame) ||
           lb_fail(error, "a frame's checksum is wrong");
}
