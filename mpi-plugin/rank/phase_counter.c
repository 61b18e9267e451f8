#include "mpi-plugin/rank/phase_counter.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

#define RARE 4 /* A phase is rare if the commonest one has this many times its steps. */

static int compare(const void *one, const void *other)
{
    const lb_phase_counter_row *a = one;
    const lb_phase_counter_row *b = other;
    if (a->phase != b->phase)
        return a->phase < b->phase ? -1 : 1;
    if (a->to != b->to)
        return a->to < b->to ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

static void add(lb_phase_counter *counter, lb_phase_counter_row row)
{
    lb_phase_counter_row **known = tfind(&row, &counter->rows, compare);
    if (known) {
        (*known)->count += row.count;
        return;
    }
    lb_phase_counter_row *fresh = lb_malloc(sizeof *fresh);
    *fresh = row;
    tsearch(fresh, &counter->rows, compare);
}

static uint32_t phase_of_step(lb_phase_counter *counter)
{
    qsort(counter->step, counter->step_count, sizeof *counter->step, compare);
    uint64_t signature = 0;
    for (size_t i = 0; i < counter->step_count; i++)
        if (i == 0 || counter->step[i].to != counter->step[i - 1].to)
            signature = signature * 0x100000001b3 + counter->step[i].to + 1;
    size_t phase = 0;
    while (phase < counter->phase_count && counter->signatures[phase] != signature)
        phase++;
    if (phase == counter->phase_count && phase < LB_PHASE_COUNTER_PHASES)
        counter->signatures[counter->phase_count++] = signature;
    phase = phase < LB_PHASE_COUNTER_PHASES ? phase : signature % LB_PHASE_COUNTER_PHASES;
    counter->steps[phase]++;
    return 1 + (uint32_t)phase;
}

void lb_phase_counter_wait(lb_phase_counter *counter)
{
    uint32_t phase = counter->step_count ? phase_of_step(counter) : 0;
    for (size_t i = 0; i < counter->step_count; i++) {
        counter->step[i].phase = phase;
        add(counter, counter->step[i]);
    }
    counter->step_count = 0;
}

void lb_phase_counter_send(lb_phase_counter *counter, uint32_t to, uint64_t size)
{
    lb_phase_counter_row row = {0, to, size, 1};
    if (size < counter->threshold) {
        add(counter, row);
        return;
    }
    for (size_t i = counter->step_count; i-- > 0;) {
        if (compare(&counter->step[i], &row) == 0) {
            counter->step[i].count++;
            return;
        }
    }
    if (counter->step_count == LB_PHASE_COUNTER_STEP)
        lb_phase_counter_wait(counter);
    counter->step[counter->step_count++] = row;
}

typedef struct {
    FILE *out;
    uint32_t rank;
    uint32_t numbers[1 + LB_PHASE_COUNTER_PHASES];
} printing;

static void print_row(const void *node, VISIT visit, void *context)
{
    const lb_phase_counter_row *row = *(lb_phase_counter_row *const *)node;
    const printing *to = context;
    if (visit == postorder || visit == leaf)
        fprintf(to->out, "%u,%u,%" PRIu64 ",%" PRIu64 ",%u\n", to->rank, row->to, row->size,
                row->count, to->numbers[row->phase]);
}

char *lb_phase_counter_finish(lb_phase_counter *counter, uint32_t rank)
{
    lb_phase_counter_wait(counter);
    char *text = NULL;
    size_t size = 0;
    printing to = {open_memstream(&text, &size), rank, {0}};
    uint64_t max = 0;
    for (size_t i = 0; i < counter->phase_count; i++)
        max = MAX(max, counter->steps[i]);
    for (uint32_t i = 0, last = 0; i < counter->phase_count; i++)
        to.numbers[1 + i] = RARE * counter->steps[i] > max ? ++last : 0;
    twalk_r(counter->rows, print_row, &to);
    fclose(to.out);
    tdestroy(counter->rows, free);
    counter->rows = NULL;
    return text;
}
