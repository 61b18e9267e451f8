#include "workloads/shared/block.h"

#include <math.h>
#include <string.h>

#include "workloads/shared/mix.h"

/* Infinite for a split that leaves a rank empty. */
static double cut_area(const int points[3], const int split[3])
{
    double area = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (split[axis] > points[axis])
            return INFINITY;
        area += (split[axis] - 1.0) * points[(axis + 1) % 3] * points[(axis + 2) % 3];
    }
    return area;
}

bool lb_grid_balance(lb_grid *grid, int ranks)
{
    double min_area = INFINITY;
    for (int first = ranks; first >= 1; first--) {
        if (ranks % first != 0)
            continue;
        for (int second = ranks / first; second >= 1; second--) {
            int split[3] = {first, second, ranks / first / second};
            double area = cut_area(grid->points, split);
            if (first * second * split[2] == ranks && area < min_area) {
                min_area = area;
                memcpy(grid->split, split, sizeof split);
            }
        }
    }
    return isfinite(min_area);
}

static int first_point(const lb_grid *grid, int axis, int place)
{
    return (int)((int64_t)place * grid->points[axis] / grid->split[axis]);
}

/* The rank, in this block's line along the axis, that owns a point. */
static int owner(const lb_block *block, int axis, int point)
{
    const lb_grid *grid = &block->grid;
    int points = grid->points[axis];
    if (!grid->periodic && (point < 0 || point >= points))
        return LB_NO_RANK;
    int64_t wrapped = (point + points) % points;
    int place[3] = {block->place[0], block->place[1], block->place[2]};
    place[axis] = (int)(((wrapped + 1) * grid->split[axis] - 1) / points);
    return (place[0] * grid->split[1] + place[1]) * grid->split[2] + place[2];
}

lb_block lb_block_of(const lb_grid *grid, int rank)
{
    lb_block block = {.grid = *grid};
    for (int axis = 2; axis >= 0; axis--) {
        block.place[axis] = rank % grid->split[axis];
        rank /= grid->split[axis];
    }
    for (int axis = 0; axis < 3; axis++) {
        int end = first_point(grid, axis, block.place[axis] + 1);
        block.start[axis] = first_point(grid, axis, block.place[axis]);
        block.count[axis] = end - block.start[axis];
        block.neighbour[axis][0] = owner(&block, axis, block.start[axis] - 1);
        block.neighbour[axis][1] = owner(&block, axis, end);
    }
    return block;
}

lb_block lb_block_whole(const lb_grid *grid)
{
    lb_grid whole = *grid;
    whole.split[0] = whole.split[1] = whole.split[2] = 1;
    return lb_block_of(&whole, 0);
}

bool lb_block_is_empty(const lb_block *block)
{
    return block->count[0] == 0 || block->count[1] == 0 || block->count[2] == 0;
}

size_t lb_block_values(const lb_block *block)
{
    return lb_block_index(block, block->count[0] + 2, 0, 0);
}

lb_box lb_block_owned(const lb_block *block)
{
    return (lb_box){{1, 1, 1}, {block->count[0] + 1, block->count[1] + 1, block->count[2] + 1}};
}

lb_box lb_block_with_ghosts(const lb_block *block, int first_axis)
{
    lb_box box = lb_block_owned(block);
    for (int axis = first_axis; axis < 3; axis++) {
        box.from[axis] -= block->neighbour[axis][0] != LB_NO_RANK;
        box.to[axis] += block->neighbour[axis][1] != LB_NO_RANK;
    }
    return box;
}

size_t lb_box_values(const lb_box *box)
{
    size_t values = 1;
    for (int axis = 0; axis < 3; axis++)
        values *= (size_t)(box->to[axis] - box->from[axis]);
    return values;
}

/* A face across the last axis has rows of one value, which are not worth a call each. */
static void copy_row(char *to, const char *from, size_t bytes)
{
    if (bytes == 4)
        memcpy(to, from, 4);
    else if (bytes == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, bytes);
}

static void copy_box(const lb_block *block, const lb_box *box, char *to, const char *from,
                     bool packing)
{
    size_t row = (size_t)(box->to[2] - box->from[2]) * block->grid.word;
    size_t dense = 0;
    for (int i = box->from[0]; i < box->to[0]; i++) {
        for (int j = box->from[1]; j < box->to[1]; j++, dense += row) {
            size_t spread = lb_block_index(block, i, j, box->from[2]) * block->grid.word;
            copy_row(to + (packing ? dense : spread), from + (packing ? spread : dense), row);
        }
    }
}

void lb_block_pack(const lb_block *block, const lb_box *box, const void *field, void *buffer)
{
    copy_box(block, box, buffer, field, true);
}

void lb_block_unpack(const lb_block *block, const lb_box *box, void *field, const void *buffer)
{
    copy_box(block, box, field, buffer, false);
}

static uint64_t grid_index(const lb_block *block, int axis, int local)
{
    int point = block->start[axis] + local - 1;
    if (point < 0)
        return point + block->grid.points[axis];
    return point == block->grid.points[axis] ? 0 : point;
}

static uint64_t bits_at(const lb_block *block, const char *field, size_t index)
{
    uint32_t narrow;
    uint64_t wide;
    if (block->grid.word == sizeof narrow) {
        memcpy(&narrow, field + index * sizeof narrow, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, field + index * sizeof wide, sizeof wide);
    return wide;
}

/* The box must not straddle the periodic seam along the last axis. */
static uint64_t hash_box(const lb_block *block, const lb_box *box, const void *field, uint64_t salt)
{
    const int *points = block->grid.points;
    uint64_t first = grid_index(block, 2, box->from[2]);
    uint64_t sum = 0;
    for (int i = box->from[0]; i < box->to[0]; i++) {
        for (int j = box->from[1]; j < box->to[1]; j++) {
            uint64_t row = grid_index(block, 0, i) * points[1] + grid_index(block, 1, j);
            uint64_t key = salt + (row * points[2] + first) * LB_MIX_STEP;
            for (int k = box->from[2]; k < box->to[2]; k++) {
                key += LB_MIX_STEP;
                sum += lb_mix(key ^ bits_at(block, field, lb_block_index(block, i, j, k)));
            }
        }
    }
    return sum;
}

uint64_t lb_block_checksum(const lb_block *block, const void *field)
{
    lb_box owned = lb_block_owned(block);
    return hash_box(block, &owned, field, 0);
}

/* The owned values and the ghosts that face one of the 26 surrounding blocks, if it exists.
 * A direction has a base-3 digit for each axis: 0 below, 1 above, 2 level. */
static bool facing(const lb_block *block, int direction, lb_box *border, lb_box *ghosts)
{
    *border = *ghosts = lb_block_owned(block);
    for (int axis = 0; axis < 3; axis++, direction /= 3) {
        int side = direction % 3;
        if (side == 2)
            continue;
        if (block->neighbour[axis][side] == LB_NO_RANK)
            return false;
        border->from[axis] = side ? block->count[axis] : 1;
        ghosts->from[axis] = side ? block->count[axis] + 1 : 0;
        border->to[axis] = border->from[axis] + 1;
        ghosts->to[axis] = ghosts->from[axis] + 1;
    }
    return true;
}

uint64_t lb_block_ghost_balance(const lb_block *block, const void *field, uint64_t salt)
{
    if (lb_block_is_empty(block))
        return 0;
    uint64_t balance = 0;
    for (int direction = 0; direction < 26; direction++) {
        lb_box border, ghosts;
        if (facing(block, direction, &border, &ghosts))
            balance +=
                hash_box(block, &border, field, salt) - hash_box(block, &ghosts, field, salt);
    }
    return balance;
}
