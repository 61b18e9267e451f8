#include "workloads/multigrid/charges.h"

#include <mpi.h>
#include <stdlib.h>

#include "workloads/shared/job.h"

/* The sequence is x' = 5^13 x mod 2^46. No draw repeats within a grid. */
#define MULTIPLIER UINT64_C(1220703125)
#define FIRST_DRAW UINT64_C(314159265)
#define MASK ((UINT64_C(1) << 46) - 1)

enum {
    CHARGES = 10
};

/* The greatest scores so far, in falling order, and where in the field they are. */
typedef struct {
    uint64_t score[CHARGES];
    size_t index[CHARGES];
} top_scores;

static uint64_t draw_of(uint64_t point)
{
    uint64_t draw = FIRST_DRAW, power = MULTIPLIER;
    for (uint64_t steps = point + 1; steps; steps /= 2, power *= power)
        if (steps % 2)
            draw *= power;
    return draw & MASK;
}

static void insert(top_scores *best, uint64_t score, size_t index)
{
    if (score <= best->score[CHARGES - 1])
        return;
    int place = CHARGES - 1;
    for (; place > 0 && best->score[place - 1] < score; place--) {
        best->score[place] = best->score[place - 1];
        best->index[place] = best->index[place - 1];
    }
    best->score[place] = score;
    best->index[place] = index;
}

/* Collective. Charges those of this block's best points that are among the best of all. */
static void place_charges(const top_scores *own, double charge, double *field)
{
    size_t count = (size_t)lb_job_ranks() * CHARGES;
    uint64_t *scores = lb_job_allocate(count * sizeof *scores);
    MPI_Allgather(own->score, CHARGES, MPI_UINT64_T, scores, CHARGES, MPI_UINT64_T, MPI_COMM_WORLD);
    top_scores all = {0};
    for (size_t i = 0; i < count; i++)
        insert(&all, scores[i], 0);
    free(scores);
    for (int place = 0; place < CHARGES && own->score[place] >= all.score[CHARGES - 1]; place++)
        field[own->index[place]] = charge;
}

void lb_charges_place(const lb_block *block, double *field)
{
    const int *points = block->grid.points, *start = block->start;
    top_scores greatest = {0}, smallest = {0};
    for (int i = 0; i < block->count[0]; i++) {
        for (int j = 0; j < block->count[1]; j++) {
            uint64_t row = (uint64_t)(start[0] + i) * points[1] + start[1] + j;
            uint64_t draw = draw_of(row * points[2] + start[2]);
            for (int k = 0; k < block->count[2]; k++, draw = draw * MULTIPLIER & MASK) {
                size_t index = lb_block_index(block, i + 1, j + 1, k + 1);
                insert(&greatest, draw, index);
                insert(&smallest, MASK + 1 - draw, index);
            }
        }
    }
    place_charges(&greatest, 1, field);
    place_charges(&smallest, -1, field);
}
