/* The classifier samples 1 KiB of a block, in well under a microsecond, to estimate its word
 * size, how alike its words are, and which filter predicts them best. That puts the block in a data
 * class. The selector keeps a cost model for each class, so it notices a change of data at once,
 * and a program that alternates between integers and doubles gets the right codec for each. */
#pragma once

#include "transport/compress/filter.h"

#define LB_MIN_CLASSIFIED_BYTES 1024                  /* bytes that a block must have */
#define LB_DATA_CLASS_COUNT (5 * LB_FILTER_COUNT * 2) /* by similarity, filter and block size */

typedef struct {
    unsigned index;   /* below LB_DATA_CLASS_COUNT */
    lb_filter filter; /* none if the block does not seem to be made of words */
} lb_data_class;

lb_data_class lb_classify(const uint8_t *block, size_t size);
