/* The cost model for one class of data. It holds the candidates, which are codec configurations
 * with their measured ratios and times, and chooses the one with which a block is expected to
 * arrive soonest. It also says which candidate to measure next, and when. None of what it holds
 * depends on a path, so one model serves all of a rank's peers. It does no I/O and reads no clock.
 * Times are nanoseconds a plain byte. */
#pragma once

#include "transport/compress/settings.h"

/* Each codec plain, behind a shuffle, and behind the filter of the class. */
#define LB_COST_MODEL_SIZE (3 * (LB_MAX_CODECS - 1))

typedef struct {
    double ratio; /* packed size over plain size */
    double pack_time;
    double expand_time;
} lb_codec_measure;

typedef struct {
    lb_codec_config config;
    bool tried;
    lb_codec_measure measure; /* Before a trial, its time is a lower bound. */
    /* Of real blocks against trials, which find the data and the code in the caches. Only real use
     * raises it, so a trial cannot bring back a candidate that has proved too slow. */
    double slowdown;
} lb_codec_candidate;

typedef struct {
    lb_codec_candidate candidates[LB_COST_MODEL_SIZE];
    size_t count;
    lb_filter filter;                  /* the classifier's */
    bool codec_fixed;                  /* and so only the ratio counts */
    uint64_t blocks;                   /* that it has seen */
    const lb_codec_candidate *current; /* the latest that has packed a block */
    size_t next_retrial;
    bool is_scouts_turn; /* for a retrial */
    double credit;       /* nanoseconds that trials may take now; below 0 after one */
    double price;        /* the credit that the next one needs */
} lb_cost_model;

typedef struct {
    double wire_time; /* of the path, a byte */
    /* The part of the codec's work that cannot overlap with sending: the block's part of its
     * message, or 1 on a path that takes the CPU itself. */
    double share;
    size_t size;
} lb_block_context;

void lb_cost_model_init(lb_cost_model *model, const lb_compression *compression, lb_filter filter);

/* The candidate with which the block is expected to arrive soonest, or NULL to send it as it is. */
lb_codec_candidate *lb_cost_model_choose(lb_cost_model *model, lb_block_context context);

/* Before each block. Trials may take 1% of the sending time until all candidates that could win
 * have had one, and 0.5% from then on. They may also take half of what an untried one is guessed to
 * save. `unseen` bytes were sent plain since the last block, without a look, and count as its own.
 */
void lb_cost_model_begin_block(lb_cost_model *model, lb_block_context context, size_t unseen);

/* The candidate to measure on a sample of the block, or NULL if no trial is due. */
lb_codec_candidate *lb_cost_model_next_trial(lb_cost_model *model, lb_block_context context);

/* Whether the candidate might win if its trial were merely slowed by cold caches. */
bool lb_cost_model_is_promising(lb_cost_model *model, lb_codec_measure measure,
                                lb_block_context context);

typedef struct {
    lb_codec_measure measure;
    /* Samples differ, so a ratio is compared with the chosen candidate's on the same sample. */
    const lb_codec_candidate *rival; /* or NULL */
    double rival_ratio;
    size_t size; /* of the sample */
    double cost; /* nanoseconds */
} lb_codec_trial;

void lb_cost_model_tried(lb_cost_model *model, lb_codec_candidate *candidate, lb_codec_trial trial);

/* After a candidate has packed a real block. */
void lb_cost_model_used(lb_cost_model *model, lb_codec_candidate *candidate, double ratio,
                        double pack_time);
