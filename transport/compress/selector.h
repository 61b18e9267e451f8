/* Packs blocks by the recipes that the menus choose, and does the measuring for them. */
#pragma once

#include "transport/compress/cost_model.h"
#include "transport/compress/classifier.h"

/* What is known about one peer's data, by kind. Starts zeroed. */
typedef struct {
    lb_menu *menus[LB_KIND_COUNT];
} lb_tastes;

/* Shared by all of a rank's peers. Starts zeroed. */
typedef struct {
    lb_block_state blocks;
    const lb_menu *latest[LB_KIND_COUNT]; /* a new peer starts from the last trial with any other */
    uint8_t packed[LB_MAX_BLOCK];
    uint8_t expanded[LB_MAX_BLOCK];
} lb_chooser;

/* Given a frame with a plain block of at least LB_PROBE_LEAST bytes, may replace that by a packed
 * one, which is valid until the next call. */
void lb_chooser_pack(lb_chooser *chooser, lb_tastes *tastes, const lb_compression *compression,
                     lb_setting setting, lb_frame *frame);

/* Clear a peer's tastes only when the chooser is not to be used again. */
void lb_tastes_clear(lb_tastes *tastes);
void lb_chooser_clear(lb_chooser *chooser);
