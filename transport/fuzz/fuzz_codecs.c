/* The block decoders, on any bytes and on nearly valid ones. Input: codec, filter, size, data. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/tests/fuzz.h"
#include "transport/compress/block.h"

static lb_block_state blocks;

static void expand(lb_codec_config config, const uint8_t *packed, size_t size, size_t plain_size)
{
    uint8_t *plain = lb_malloc(plain_size);
    lb_block_expand(&blocks, config, packed, size, plain, plain_size);
    free(plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 5 || size > LB_MAX_BLOCK)
        return 0;
    lb_codec_config config = {data[0] % (lb_codec_count + 1), data[1] % (LB_FILTER_COUNT + 1)};
    size_t number = data[2] | (size_t)data[3] << 8;
    uint8_t damage = data[4];
    data += 5;
    size -= 5;
    expand(config, data, size, number);
    if (config.codec == lb_codec_count || config.filter == LB_FILTER_COUNT)
        return 0;

    uint8_t *packed = lb_malloc(size);
    uint8_t *back = lb_malloc(size);
    size_t packed_size = lb_block_pack(&blocks, config, data, size, packed);
    if (packed_size) {
        bool expanded = lb_block_expand(&blocks, config, packed, packed_size, back, size);
        assert(expanded && memcmp(back, data, size) == 0);
        packed[number % packed_size] ^= damage;
        expand(config, packed, packed_size, size);
    }
    free(packed);
    free(back);
    return 0;
}
