/* A glance at a block, in well under a microsecond, that sorts it into one of a few kinds. What is
 * learnt about compression is kept for each kind, so a change of data is noticed at once, and a
 * program that alternates between integers and doubles gets the right recipe for each. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LB_MIN_CLASSIFIED_BYTES 1024 /* bytes that a block must have */
#define LB_DATA_CLASS_COUNT 30

typedef struct {
    unsigned index; /* below LB_DATA_CLASS_COUNT */
    size_t width;   /* of the words that it seems to be made of: 4, 8, or 1 for none */
} lb_data_class;

lb_data_class lb_classify(const uint8_t *block, size_t size);
