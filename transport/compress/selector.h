/* The selector classifies each block, packs it as the cost model of its class chooses, and takes
 * the measurements that the cost models need. It is the only part of compression that reads a
 * clock. */
#pragma once

#include "transport/compress/classifier.h"
#include "transport/compress/cost_model.h"

/* The latest choice of a codec. Asking the cost model takes as long as packing a short block, so
 * like blocks follow it until they have had some time on the wire. */
typedef struct {
    lb_codec_config config;
    unsigned data_class;
    lb_block_context context;
    double ratio, pack_time; /* of the block that it was made for */
    size_t left;             /* bytes */
} lb_standing_choice;

/* Shared by all of a rank's peers. Starts zeroed. */
typedef struct {
    lb_cost_model *models[LB_DATA_CLASS_COUNT]; /* each made at its first use */
    /* Bytes that no cost model has seen since the last block. The user adds those that bypass. */
    size_t unseen;
    lb_standing_choice standing;
    lb_block_state blocks;
    uint8_t packed[LB_MAX_BLOCK];
    uint8_t expanded[LB_MAX_BLOCK];
} lb_selector;

/* Optional. Runs the codecs once, also with the receiving side's state. Otherwise the first
 * messages wait for the codecs' memory and code to be mapped, which takes far longer than packing
 * them. */
void lb_selector_prepare(lb_selector *selector, lb_block_state *expander);

/* Given a frame with a plain block of at least LB_MIN_CLASSIFIED_BYTES bytes, may replace that by a
 * packed one, which is valid until the next call. Returns the nanoseconds that codecs took. */
double lb_selector_pack(lb_selector *selector, const lb_compression *compression,
                        lb_block_context context, lb_frame *frame);

void lb_selector_clear(lb_selector *selector);
