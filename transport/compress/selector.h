/* The selector classifies each block, packs it as the cost model of its class chooses, and takes
 * the measurements that the cost models need. It is the only part of compression that reads a
 * clock. */
#pragma once

#include "transport/compress/classifier.h"
#include "transport/compress/cost_model.h"

/* One peer's cost models, each made at its first use. Starts zeroed. */
typedef struct {
    lb_cost_model *by_class[LB_DATA_CLASS_COUNT];
} lb_peer_models;

/* Shared by all of a rank's peers. Starts zeroed. */
typedef struct {
    lb_block_state blocks;
    /* The peer's model that had the latest trial. A new peer starts from a copy of it. */
    const lb_cost_model *latest[LB_DATA_CLASS_COUNT];
    uint8_t packed[LB_MAX_BLOCK];
    uint8_t expanded[LB_MAX_BLOCK];
} lb_selector;

/* Given a frame with a plain block of at least LB_MIN_CLASSIFIED_BYTES bytes, may replace that by a
 * packed one, which is valid until the next call. */
void lb_selector_pack(lb_selector *selector, lb_peer_models *models,
                      const lb_compression *compression, lb_block_context context, lb_frame *frame);

/* The selector points into peers' models, so clear those only when it is not to be used again. */
void lb_peer_models_clear(lb_peer_models *models);
void lb_selector_clear(lb_selector *selector);
