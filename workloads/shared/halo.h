/* Timed and checked exchanges of ghost values. Every call but lb_halo_free is collective.
 *
 * Faces travel one axis after another, the last axis first. Each includes the ghosts of the axes
 * done before it, which is how edges and corners arrive. With a NULL field the same messages
 * carry random bytes, which the receiver compares with what they should be. */
#pragma once

#include "workloads/shared/block.h"
#include "workloads/shared/meter.h"

typedef struct lb_halo lb_halo;

/* For fields of this block and of smaller ones. The meter must outlive the halo. */
lb_halo *lb_halo_new(const lb_block *largest, lb_meter *meter);
void lb_halo_free(lb_halo *halo);

/* Brings the field's ghosts up to date. */
void lb_halo_exchange(lb_halo *halo, const lb_block *block, void *field);

/* For a periodic grid with one point a rank along some axes, where only the ranks at odd points
 * have values, ghosts included. They hand the ranks at even points theirs. */
void lb_halo_spread(lb_halo *halo, const lb_block *block, void *field);

/* Records the job's check "halos", over all exchanges so far. */
void lb_halo_check(const lb_halo *halo);
