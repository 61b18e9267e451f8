/* For the planners' comparison functions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Compares two rows of keys, the first key first. */
static inline int lb_compare_keys(const uint64_t *one, const uint64_t *other, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (one[i] != other[i])
            return one[i] < other[i] ? -1 : 1;
    return 0;
}

/* The index of the first of the sorted items that is not below the key. */
static inline size_t lb_lower_bound(const void *key, const void *items, size_t count, size_t size,
                                    int (*compare)(const void *, const void *))
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare((const char *)items + middle * size, key) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
