/* The classifier samples 1 KiB of a block, in well under a microsecond, to estimate its word
 * size and how alike its words are. That puts the block in one of a few data classes. The
 * selector keeps a cost model for each class, so it notices a change of data at once, and a
 * program that alternates between integers and doubles gets the right codec for each. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LB_MIN_CLASSIFIED_BYTES 1024 /* bytes that a block must have */
#define LB_DATA_CLASS_COUNT 30       /* 5 degrees of similarity, 3 word sizes, 2 block sizes */

typedef struct {
    unsigned index; /* below LB_DATA_CLASS_COUNT */
    size_t width;   /* of the words that it seems to be made of: 4, 8, or 1 for none */
} lb_data_class;

lb_data_class lb_classify(const uint8_t *block, size_t size);
