#include "workloads/multigrid/cycle.h"

#include <stdlib.h>
#include <string.h>

#include "workloads/multigrid/charges.h"
#include "workloads/shared/job.h"

static const lb_stencil minus_laplacian = {{8.0 / 3, 0, -1.0 / 6, -1.0 / 12}};

static size_t field_bytes(const lb_block *block)
{
    return lb_block_values(block) * sizeof(double);
}

/* Three fields on the finest level, and two on each coarser one, an eighth the size of the last. */
double lb_hierarchy_bytes(const lb_block *finest)
{
    return (3 + 2.0 / 7) * (double)field_bytes(finest);
}

/* Ranks that own no point of a level only take part in its barriers. */
static bool computes(const lb_level *level)
{
    return level->solution && !lb_block_is_empty(&level->block);
}

static void update_residual(lb_hierarchy *grids, lb_level *level, const double *right_side)
{
    if (computes(level))
        lb_operator_apply(&level->block, &minus_laplacian, level->solution, right_side,
                          level->residual);
    lb_halo_exchange(grids->halo, &level->block, level->residual);
}

static void smooth(lb_hierarchy *grids, lb_level *level)
{
    if (computes(level))
        lb_operator_apply(&level->block, &grids->smoother, level->residual, level->solution,
                          level->solution);
    lb_halo_exchange(grids->halo, &level->block, level->solution);
}

static void descend(lb_hierarchy *grids, const lb_level *fine, lb_level *coarse)
{
    if (computes(coarse)) {
        lb_operator_restrict(&fine->block, fine->residual, &coarse->block, coarse->residual);
        memset(coarse->solution, 0, field_bytes(&coarse->block));
    }
    lb_halo_exchange(grids->halo, &coarse->block, coarse->residual);
}

/* Such ranks own no point of the coarse level, and need values handed to them on the finer one. */
static bool has_idle_ranks(const lb_grid *coarse)
{
    for (int axis = 0; axis < 3; axis++)
        if (coarse->split[axis] > coarse->points[axis])
            return true;
    return false;
}

static void ascend(lb_hierarchy *grids, const lb_level *coarse, lb_level *fine)
{
    if (computes(coarse))
        lb_operator_prolong(&coarse->block, coarse->solution, &fine->block, fine->solution);
    if (has_idle_ranks(&coarse->block.grid))
        lb_halo_spread(grids->halo, &fine->block, fine->solution);
    update_residual(grids, fine, fine == grids->level ? grids->charges : fine->residual);
    smooth(grids, fine);
}

void lb_hierarchy_cycle(lb_hierarchy *grids)
{
    lb_level *finest = grids->level, *coarsest = finest + grids->levels - 1;
    for (lb_level *fine = finest; fine < coarsest; fine++)
        descend(grids, fine, fine + 1);
    smooth(grids, coarsest);
    for (lb_level *coarse = coarsest; coarse > finest; coarse--)
        ascend(grids, coarse, coarse - 1);
    update_residual(grids, finest, grids->charges);
}

lb_hierarchy lb_hierarchy_new(const lb_block *finest, const lb_stencil *smoother, lb_meter *meter)
{
    lb_hierarchy grids = {.halo = lb_halo_new(finest, meter)};
    for (lb_grid grid = finest->grid; grid.points[0] >= 2; grids.levels++) {
        lb_level *level = &grids.level[grids.levels];
        level->block = lb_block_of(&grid, lb_job_rank());
        if (smoother) {
            level->solution = lb_job_allocate(field_bytes(&level->block));
            level->residual = lb_job_allocate(field_bytes(&level->block));
        }
        for (int axis = 0; axis < 3; axis++)
            grid.points[axis] /= 2;
    }
    if (smoother) {
        grids.smoother = *smoother;
        grids.charges = lb_job_allocate(field_bytes(finest));
        lb_charges_place(finest, grids.charges);
    }
    update_residual(&grids, grids.level, grids.charges);
    return grids;
}

void lb_hierarchy_free(lb_hierarchy *grids)
{
    for (int i = 0; i < grids->levels; i++) {
        free(grids->level[i].solution);
        free(grids->level[i].residual);
    }
    free(grids->charges);
    lb_halo_free(grids->halo);
}
