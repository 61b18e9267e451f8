#include "transport/compress/filter.h"

const char *const lb_filter_names[] = {"none", "shuffle4", "shuffle8", "delta4", "delta8"};

void lb_filter_apply_portably(lb_filter filter, const uint8_t *words, size_t count, size_t first,
                              size_t last, uint8_t *planes)
{
    size_t width = lb_filter_width(filter);
    uint8_t keep = lb_filter_has_delta(filter) ? 0xff : 0;
    for (size_t plane = 0; plane < width; plane++) {
        uint8_t before = first ? words[(first - 1) * width + plane] : 0;
        for (size_t i = first; i < last; i++) {
            uint8_t byte = words[i * width + plane];
            planes[plane * count + i] = (uint8_t)(byte - (before & keep));
            before = byte;
        }
    }
}

void lb_filter_undo_portably(lb_filter filter, const uint8_t *planes, size_t count, size_t first,
                             size_t last, uint8_t *words)
{
    size_t width = lb_filter_width(filter);
    uint8_t keep = lb_filter_has_delta(filter) ? 0xff : 0;
    for (size_t plane = 0; plane < width; plane++) {
        uint8_t byte = first ? words[(first - 1) * width + plane] : 0;
        for (size_t i = first; i < last; i++) {
            byte = (uint8_t)(planes[plane * count + i] + (byte & keep));
            words[i * width + plane] = byte;
        }
    }
}

void lb_filter_apply(lb_filter filter, const uint8_t *words, size_t count, uint8_t *planes)
{
    size_t done = 0;
#ifdef __x86_64__
    if (count > 0 && __builtin_cpu_supports("avx2")) {
        lb_filter_apply_portably(filter, words, count, 0, 1, planes);
        done = lb_filter_apply_avx2(filter, words, count, planes);
    }
#endif
    lb_filter_apply_portably(filter, words, count, done, count, planes);
}

void lb_filter_undo(lb_filter filter, const uint8_t *planes, size_t count, uint8_t *words)
{
    size_t done = 0;
#ifdef __x86_64__
    if (count > 0 && __builtin_cpu_supports("avx2")) {
        lb_filter_undo_portably(filter, planes, count, 0, 1, words);
        done = lb_filter_undo_avx2(filter, planes, count, words);
    }
#endif
    lb_filter_undo_portably(filter, planes, count, done, count, words);
}
