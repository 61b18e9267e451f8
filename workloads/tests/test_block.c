/* How a grid is split into blocks, and the checksums of a block and its ghosts. */
#include "workloads/shared/block.h"

#include "workloads/tests/unit.h"

enum {
    MAX_VALUES = 1024
};

static int ranks_of(const lb_grid *grid)
{
    return grid->split[0] * grid->split[1] * grid->split[2];
}

/* Gives every point, ghosts too, a value that names its place in the grid. */
static void fill(const lb_block *block, double *field)
{
    assert_true(lb_block_values(block) <= MAX_VALUES);
    for (size_t index = 0; index < lb_block_values(block); index++) {
        field[index] = 0;
        size_t rest = index;
        for (int axis = 2; axis >= 0; axis--) {
            int points = block->grid.points[axis], local = (int)(rest % (block->count[axis] + 2));
            field[index] = field[index] * 100 + (block->start[axis] + local - 1 + points) % points;
            rest /= block->count[axis] + 2;
        }
    }
}

static uint64_t checksum_of(const lb_grid *grid)
{
    uint64_t sum = 0;
    for (int rank = 0; rank < ranks_of(grid); rank++) {
        double field[MAX_VALUES];
        lb_block block = lb_block_of(grid, rank);
        fill(&block, field);
        sum += lb_block_checksum(&block, field);
    }
    return sum;
}

/* With one value of rank `victim` changed. */
static uint64_t balance_of(const lb_grid *grid, int victim, size_t index)
{
    uint64_t sum = 0;
    for (int rank = 0; rank < ranks_of(grid); rank++) {
        double field[MAX_VALUES];
        lb_block block = lb_block_of(grid, rank);
        fill(&block, field);
        if (rank == victim)
            field[index] += 1;
        sum += lb_block_ghost_balance(&block, field, 5);
    }
    return sum;
}

static void balancing_cuts_the_least_area(void **state)
{
    (void)state;
    lb_grid grid = {.points = {126, 126, 254}};
    assert_true(lb_grid_balance(&grid, 16));
    assert_memory_equal(grid.split, ((int[]){2, 2, 4}), sizeof grid.split);
    grid = (lb_grid){.points = {1, 7, 3}};
    assert_true(lb_grid_balance(&grid, 14));
    assert_memory_equal(grid.split, ((int[]){1, 7, 2}), sizeof grid.split);
    assert_false(lb_grid_balance(&grid, 11));
}

static void the_checksum_ignores_the_split_but_not_places(void **state)
{
    (void)state;
    lb_grid grid = {{5, 7, 8}, {1, 1, 1}, .word = 8}, uneven = {{5, 7, 8}, {2, 7, 3}, .word = 8};
    assert_int_equal(checksum_of(&grid), checksum_of(&uneven));

    double field[MAX_VALUES];
    lb_block block = lb_block_whole(&uneven);
    fill(&block, field);
    double *first = field + lb_block_index(&block, 1, 1, 1), kept = first[0];
    first[0] = first[1];
    first[1] = kept;
    assert_int_not_equal(lb_block_checksum(&block, field), checksum_of(&grid));
}

static void ranks_drop_out_of_a_coarse_grid(void **state)
{
    (void)state;
    lb_grid grid = {{2, 2, 2}, {1, 1, 8}, .periodic = true};
    for (int rank = 0; rank < 8; rank++) {
        lb_block block = lb_block_of(&grid, rank);
        assert_int_equal(lb_block_is_empty(&block), rank != 3 && rank != 7);
    }
    lb_block last = lb_block_of(&grid, 7);
    assert_memory_equal(last.neighbour, ((int[]){7, 7, 7, 7, 3, 3}), sizeof last.neighbour);
}

static void every_wrong_ghost_upsets_the_balance(void **state)
{
    (void)state;
    const lb_grid grids[] = {{{5, 3, 7}, {3, 3, 3}, false, 8}, {{4, 2, 4}, {2, 8, 1}, true, 8}};
    const int victims[] = {13, 3};
    for (int which = 0; which < 2; which++) {
        assert_int_equal(balance_of(&grids[which], LB_NO_RANK, 0), 0);
        lb_block block = lb_block_of(&grids[which], victims[which]);
        assert_false(lb_block_is_empty(&block));
        /* The blocks are so thin that every owned value is some block's ghost too. */
        for (size_t index = 0; index < lb_block_values(&block); index++)
            assert_int_not_equal(balance_of(&grids[which], victims[which], index), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(balancing_cuts_the_least_area),
        cmocka_unit_test(the_checksum_ignores_the_split_but_not_places),
        cmocka_unit_test(ranks_drop_out_of_a_coarse_grid),
        cmocka_unit_test(every_wrong_ghost_upsets_the_balance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
