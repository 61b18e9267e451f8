#include "testbed/pages/load_history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "testbed/report/timeline.h"

static void merge_two(lb_load_history *history)
{
    lb_load_interval *first = history->intervals;
    for (lb_load_interval *at = first; at < history->intervals + history->count / 2; at++)
        if (at[0].samples + at[1].samples < first[0].samples + first[1].samples)
            first = at;
    lb_load_interval *second = first + 1;
    double weight = (second->to - second->from) / (second->to - first->from);
    for (size_t i = 0; i < history->direction_count; i++) {
        lb_sampled_load *load = &first->loads[i];
        load->average += (float)weight * (second->loads[i].average - load->average);
        load->peak = fmaxf(load->peak, second->loads[i].peak);
    }
    first->to = second->to;
    first->samples += second->samples;
    free(second->loads);
    history->count--;
    memmove(second, second + 1,
            (size_t)(history->intervals + history->count - second) * sizeof *second);
}

void lb_load_history_add(lb_load_history *history, double from, double to,
                         const lb_reported_link *links, const uint64_t *rates, size_t count)
{
    if (history->count == LB_HISTORY_INTERVALS)
        merge_two(history);
    lb_sampled_load *loads = lb_calloc(2 * count, sizeof *loads);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < 2 && k < links[i].direction_count; k++) {
            double capacity = (double)rates[2 * i + k] / 8 * (to - from);
            float load =
                capacity > 0 ? (float)((double)links[i].directions[k].bytes / capacity) : 0;
            loads[2 * i + k] = (lb_sampled_load){load, load};
        }
    }
    history->direction_count = 2 * count;
    history->intervals[history->count++] = (lb_load_interval){from, to, 1, loads};
}

static uint64_t whole(double number)
{
    return (uint64_t)llround(number);
}

/* Empty for a direction that has always been idle. */
static char *spans_of(const lb_load_history *history, size_t direction)
{
    char *text = NULL;
    size_t size = 0;
    FILE *table = open_memstream(&text, &size);
    uint64_t end = 0;
    for (size_t i = 0; i < history->count; i++) {
        const lb_load_interval *interval = &history->intervals[i];
        lb_sampled_load load = interval->loads[direction];
        if (whole(1000 * load.peak) == 0)
            continue;
        uint64_t from = whole(interval->from * LB_SECOND);
        uint64_t to = whole(interval->to * LB_SECOND);
        uint64_t row[] = {from - end, to - from, whole(1000 * load.average),
                          whole(1000 * load.peak)};
        lb_timeline_pack(table, row, LB_COUNT(row));
        end = to;
    }
    fclose(table);
    return text;
}

json_t *lb_load_history_encode(const lb_load_history *history, const lb_reported_link *links)
{
    json_t *list = json_array();
    for (size_t i = 0; i < history->direction_count; i++) {
        const lb_reported_link *link = &links[i / 2];
        char *spans = spans_of(history, i);
        if (*spans)
            json_array_append_new(list, json_pack("{ss ss ss ss}", "name", link->name, "from",
                                                  link->directions[i % 2].from, "to",
                                                  link->directions[i % 2].to, "spans", spans));
        free(spans);
    }
    return json_pack("{sf so}", "from", history->intervals[0].from, "links", list);
}

void lb_load_history_clear(lb_load_history *history)
{
    for (size_t i = 0; i < history->count; i++)
        free(history->intervals[i].loads);
    *history = (lb_load_history){0};
}
