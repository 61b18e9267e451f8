#include "workloads/training/model.h"

#include <math.h>
#include <string.h>

#include "workloads/shared/mix.h"

enum {
    LANES = 16,
    VECTORS_PER_SAMPLE = 4
};

/* Between -1 and 1. */
static float random_at(uint64_t key, size_t index)
{
    return (float)(int32_t)lb_mix(key + index * LB_MIX_STEP) * 0x1p-31F;
}

void lb_perceptron_initialise(const lb_perceptron *model)
{
    uint64_t key = lb_mix_in(model->seed, UINT64_MAX);
    float scale = sqrtf(3.0F / (float)model->width);
    for (size_t i = 0; i < lb_perceptron_size(model->width); i++)
        model->parameters[i] = scale * random_at(key, i);
}

size_t lb_perceptron_workspace(size_t width, size_t samples)
{
    return VECTORS_PER_SAMPLE * width * samples;
}

/* The order of the additions is written out, so that every machine gets the same bits. */
static float dot(const float *a, const float *b, size_t count)
{
    float sums[LANES] = {0};
    size_t whole = count - count % LANES;
    for (size_t i = 0; i < whole; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    float sum = 0;
    for (size_t i = whole; i < count; i++)
        sum += a[i] * b[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

static void add_multiple(float *restrict to, float factor, const float *restrict from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

/* In these three, `in`, `out` and the errors have a row for each sample. */
static void forward(const float *weights, const float *in, float *out, size_t width, size_t samples)
{
    for (size_t unit = 0; unit < width; unit++)
        for (size_t sample = 0; sample < samples; sample++)
            out[sample * width + unit] = dot(weights + unit * width, in + sample * width, width);
}

static void backward(const float *weights, const float *out_errors, float *in_errors, size_t width,
                     size_t samples)
{
    memset(in_errors, 0, samples * width * sizeof *in_errors);
    for (size_t unit = 0; unit < width; unit++)
        for (size_t sample = 0; sample < samples; sample++)
            add_multiple(in_errors + sample * width, out_errors[sample * width + unit],
                         weights + unit * width, width);
}

static void differentiate(float *gradient, const float *in, const float *out_errors, size_t width,
                          size_t samples)
{
    for (size_t unit = 0; unit < width; unit++) {
        memset(gradient + unit * width, 0, width * sizeof *gradient);
        for (size_t sample = 0; sample < samples; sample++)
            add_multiple(gradient + unit * width, out_errors[sample * width + unit],
                         in + sample * width, width);
    }
}

/* The activation is softsign, x / (1 + |x|), which is smooth and needs no mathematical library. */
double lb_perceptron_evaluate(const lb_perceptron *model, lb_samples samples, float *workspace,
                              float *gradient)
{
    size_t width = model->width, count = samples.count, values = count * width;
    float *inputs = workspace, *hidden = inputs + values, *errors = hidden + values;
    float *hidden_errors = errors + values;
    const float *output_weights = model->parameters + width * width;
    uint64_t key = lb_mix_in(model->seed, 0);
    for (size_t i = 0; i < values; i++)
        inputs[i] = random_at(key, samples.first * width + i);

    forward(model->parameters, inputs, hidden, width, count);
    for (size_t i = 0; i < values; i++)
        hidden[i] /= 1 + fabsf(hidden[i]);
    forward(output_weights, hidden, errors, width, count);
    double loss = 0;
    float weight = 1.0F / ((float)samples.total * (float)width);
    for (size_t i = 0, row_end = width; i < values; i++) {
        float next = inputs[i + 1 < row_end ? i + 1 : row_end - width];
        row_end += i + 1 == row_end ? width : 0;
        errors[i] -= inputs[i] * (1 + next) / 2;
        loss += (double)errors[i] * errors[i] * weight / 2;
        errors[i] *= weight;
    }
    if (!gradient)
        return loss;

    differentiate(gradient + width * width, hidden, errors, width, count);
    backward(output_weights, errors, hidden_errors, width, count);
    for (size_t i = 0; i < values; i++)
        hidden_errors[i] *= (1 - fabsf(hidden[i])) * (1 - fabsf(hidden[i]));
    differentiate(gradient, inputs, hidden_errors, width, count);
    return loss;
}

double lb_perceptron_descend(const lb_perceptron *model, const float *gradient, float rate)
{
    double squares = 0;
    for (size_t row = 0; row < lb_perceptron_size(model->width); row += model->width) {
        squares += dot(gradient + row, gradient + row, model->width);
        add_multiple(model->parameters + row, -rate, gradient + row, model->width);
    }
    return rate * squares;
}
