/* A perceptron with one hidden layer, in float32, and the data that it learns from. Knows no MPI.
 *
 * The inputs are random, and a target is a fixed function of a few of them. A sample follows from
 * its number alone, so any rank can make any sample. The loss is half the mean squared error. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each of the three layers has `width` units. The parameters are the hidden layer's weights, and
 * then the output layer's, each with a row for a unit. */
typedef struct {
    size_t width;
    uint64_t seed;
    float *parameters;
} lb_perceptron;

static inline size_t lb_perceptron_size(size_t width)
{
    return 2 * width * width;
}

void lb_perceptron_initialise(const lb_perceptron *model);

/* The samples from `first` on, as a part of `total`. */
typedef struct {
    size_t first, count, total;
} lb_samples;

/* The floats that the next function needs to work in. */
size_t lb_perceptron_workspace(size_t width, size_t samples);

/* Returns these samples' part of the loss, and stores its gradient unless that is NULL. */
double lb_perceptron_evaluate(const lb_perceptron *model, lb_samples samples, float *workspace,
                              float *gradient);

/* One step of gradient descent. Returns the fall in the loss that the gradient predicts. */
double lb_perceptron_descend(const lb_perceptron *model, const float *gradient, float rate);
