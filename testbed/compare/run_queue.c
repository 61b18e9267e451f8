#include "testbed/compare/run_queue.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/compare/rounds.h"
#include "topologies/model/experiment_file.h"

lb_run_queue lb_run_queue_of(const lb_results *results, size_t width, const char *machine)
{
    size_t count = lb_results_planned(results);
    lb_run_queue queue = {lb_calloc(count, sizeof *queue.runs), count, .limit = count};
    for (size_t i = 0; i < count; i++) {
        bool is_due = lb_run_is_due(results, i, machine);
        queue.runs[i] = (lb_queued_run){.stage = is_due ? LB_RUN_WAITING : LB_RUN_TAKEN,
                                        .variant = lb_results_variant_index(results, i)};
        queue.due += is_due;
    }
    queue.width = MAX(MIN(width, queue.due), 1);
    return queue;
}

void lb_run_queue_clear(lb_run_queue *queue)
{
    free(queue->runs);
    *queue = (lb_run_queue){0};
}

size_t lb_run_queue_running(const lb_run_queue *queue)
{
    size_t running = 0;
    for (size_t i = 0; i < queue->count; i++)
        running += queue->runs[i].stage == LB_RUN_STARTED;
    return running;
}

bool lb_run_queue_start(lb_run_queue *queue, lb_time now, size_t *number)
{
    size_t next = 0;
    while (next < queue->limit && queue->runs[next].stage != LB_RUN_WAITING)
        next++;
    if (next == queue->limit || lb_run_queue_running(queue) == queue->width)
        return false;
    queue->runs[next].stage = LB_RUN_STARTED;
    queue->runs[next].began = now;
    *number = next;
    return true;
}

void lb_run_queue_end(lb_run_queue *queue, size_t number, bool breaks_off, lb_time now)
{
    assert(queue->runs[number].stage == LB_RUN_STARTED);
    queue->runs[number].stage = LB_RUN_ENDED;
    queue->runs[number].ended = now;
    if (breaks_off)
        queue->limit = MIN(queue->limit, number + 1);
}

bool lb_run_queue_take(lb_run_queue *queue, size_t *number)
{
    size_t next = 0;
    while (next < queue->limit && queue->runs[next].stage == LB_RUN_TAKEN)
        next++;
    if (next == queue->limit || queue->runs[next].stage != LB_RUN_ENDED)
        return false;
    queue->runs[next].stage = LB_RUN_TAKEN;
    *number = next;
    return true;
}

typedef struct {
    lb_time sum, count;
} durations;

lb_time lb_run_queue_time_left(const lb_run_queue *queue, lb_time now)
{
    durations all = {0};
    durations by_variant[LB_MAX_VARIANTS] = {0};
    for (const lb_queued_run *run = queue->runs; run < queue->runs + queue->count; run++) {
        lb_time lasted = run->ended - run->began;
        durations *own = &by_variant[run->variant];
        if (run->stage >= LB_RUN_ENDED && lasted > 0) {
            all = (durations){all.sum + lasted, all.count + 1};
            *own = (durations){own->sum + lasted, own->count + 1};
        }
    }
    lb_time sum = 0;
    lb_time longest = 0;
    for (const lb_queued_run *run = queue->runs; run < queue->runs + queue->limit; run++) {
        durations like = by_variant[run->variant].count ? by_variant[run->variant] : all;
        if (run->stage >= LB_RUN_ENDED || like.count == 0)
            continue;
        lb_time spent = run->stage == LB_RUN_STARTED ? now - run->began : 0;
        lb_time left = MAX(like.sum / like.count - spent, 1);
        sum += left;
        longest = MAX(longest, left);
    }
    return MAX(sum / (lb_time)queue->width, longest);
}
