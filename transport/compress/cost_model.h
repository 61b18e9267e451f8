/* The cost model for one class of data to one peer. It holds the candidates, which are codec
 * configurations with their measured ratios and times, and chooses the one with which a block is
 * expected to arrive soonest. It does no I/O and reads no clock. Times are nanoseconds a plain
 * byte. */
#pragma once

#include "transport/compress/settings.h"

/* Each codec plain, and behind the two filters of one word size. */
#define LB_COST_MODEL_SIZE (3 * (LB_MAX_CODECS - 1))

typedef struct {
    double ratio; /* packed size over plain size */
    double pack_time;
    double expand_time;
} lb_codec_measure;

typedef struct {
    lb_codec_config config;
    lb_codec_measure measure;
    bool tried;
} lb_codec_candidate;

typedef struct {
    lb_codec_candidate candidates[LB_COST_MODEL_SIZE]; /* the quickest codecs first */
    size_t count;
    bool codec_fixed;   /* and so only the ratio counts */
    bool mispredicted;  /* a block's ratio was not as expected */
    double trial_cost;  /* nanoseconds that the last trial took; 0 before the first */
    double since_trial; /* nanoseconds of sending since */
} lb_cost_model;

typedef struct {
    double wire_time; /* of the path, a byte */
    double share;     /* the block's part of its message: what cannot overlap with other blocks */
} lb_block_context;

void lb_cost_model_init(lb_cost_model *model, const lb_compression *compression, size_t width);

/* The candidate with which the block is expected to arrive soonest, or NULL to send it as it is. */
lb_codec_candidate *lb_cost_model_choose(lb_cost_model *model, lb_block_context context);

/* A trial measures candidates on a sample. Trials take at most 1% of the sending time, or 10% after
 * a misprediction. */
bool lb_cost_model_trial_due(const lb_cost_model *model);
bool lb_cost_model_worth_trying(lb_cost_model *model, lb_codec_candidate *candidate,
                                lb_block_context context);
void lb_cost_model_tried(lb_codec_candidate *candidate, lb_codec_measure measure);
void lb_cost_model_trial_over(lb_cost_model *model, double cost);

/* After each block. `candidate` is NULL if none was chosen, and then ratio and time are ignored. */
void lb_cost_model_update(lb_cost_model *model, lb_codec_candidate *candidate,
                          lb_block_context context, size_t size, double ratio, double pack_time);
