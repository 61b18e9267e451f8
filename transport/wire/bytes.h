/* Numbers on the wire are little-endian, at any alignment. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline void lb_put16(uint8_t *at, uint16_t value)
{
    at[0] = (uint8_t)value;
    at[1] = (uint8_t)(value >> 8);
}

static inline uint16_t lb_get16(const uint8_t *at)
{
    return (uint16_t)(at[0] | at[1] << 8);
}

static inline void lb_put32(uint8_t *at, uint32_t value)
{
    value = htole32(value);
    memcpy(at, &value, sizeof value);
}

static inline uint32_t lb_get32(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return le32toh(value);
}

static inline void lb_put64(uint8_t *at, uint64_t value)
{
    lb_put32(at, (uint32_t)value);
    lb_put32(at + 4, (uint32_t)(value >> 32));
}

static inline uint64_t lb_get64(const uint8_t *at)
{
    return lb_get32(at) | (uint64_t)lb_get32(at + 4) << 32;
}
