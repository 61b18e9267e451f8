#include "dsm/space.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/units.h"
#include "dsm/lambdabed/dsm.h"

#define PAGE LAMBDABED_DSM_PAGE

static uint64_t pages_at(const lb_space *space, const lb_allocation *region, uint32_t rank)
{
    if (region->placement == LAMBDABED_DSM_CYCLIC)
        return region->pages / space->ranks + (rank < region->pages % space->ranks);
    if (region->placement != LAMBDABED_DSM_BLOCKED)
        return rank == (uint32_t)region->placement ? region->pages : 0;
    uint64_t run = (region->pages + space->ranks - 1) / space->ranks;
    return MIN(run, region->pages - MIN(rank * run, region->pages));
}

static bool has_room(const lb_space *space, const lb_allocation *region, lb_error *error)
{
    for (uint32_t rank = 0; rank < space->ranks; rank++) {
        uint64_t left = space->max_pages - space->pages[rank];
        if (pages_at(space, region, rank) > left)
            return lb_bad_input(
                error,
                "there is no room for %s of shared memory: rank %u has %s left of its "
                "%s; spread it over more ranks, or raise the setting `memory`",
                lb_format_bytes(region->size).text, rank, lb_format_bytes(left * PAGE).text,
                lb_format_bytes(space->max_pages * PAGE).text);
    }
    return true;
}

uint64_t lb_space_add(lb_space *space, uint64_t size, int placement, lb_error *error)
{
    /* An unallocated page lies before each allocation, so that an overrun shows. */
    lb_allocation fresh = {space->end + PAGE, size, size / PAGE + (size % PAGE > 0),
                           .placement = placement};
    if (size == 0 || placement < LAMBDABED_DSM_BLOCKED || placement >= (int)space->ranks)
        return lb_bad_input(
            error,
            "an allocation has 1 byte or more, and is placed on a rank from 0 to %u, "
            "LAMBDABED_DSM_CYCLIC or LAMBDABED_DSM_BLOCKED",
            space->ranks - 1);
    if (!has_room(space, &fresh, error))
        return 0;
    for (uint32_t rank = 0; rank < space->ranks; rank++)
        space->pages[rank] += pages_at(space, &fresh, rank);
    fresh.run = (uint32_t)pages_at(space, &fresh, 0);
    fresh.lines = pages_at(space, &fresh, space->rank) * (PAGE / space->line_size);
    fresh.flags = calloc(fresh.lines + 1, sizeof *fresh.flags);
    fresh.holders = calloc(fresh.lines + 1, sizeof *fresh.holders);
    fresh.data = fresh.flags && fresh.holders ? calloc(fresh.lines + 1, space->line_size) : NULL;
    space->regions = lb_realloc(space->regions, space->count + 1, sizeof fresh);
    space->regions[space->count++] = fresh;
    space->end = fresh.base + fresh.pages * PAGE;
    return fresh.base;
}

void lb_space_remove(lb_space *space, const lb_allocation *region)
{
    size_t index = (size_t)(region - space->regions);
    for (uint32_t rank = 0; rank < space->ranks; rank++)
        space->pages[rank] -= pages_at(space, region, rank);
    free(region->data);
    free(region->flags);
    free(region->holders);
    memmove(space->regions + index, region + 1, (--space->count - index) * sizeof *region);
}

const lb_allocation *lb_space_near(const lb_space *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (space->regions[middle].base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &space->regions[low - 1] : NULL;
}

const lb_allocation *lb_space_find(const lb_space *space, uint64_t address, uint64_t size)
{
    const lb_allocation *region = lb_space_near(space, address);
    return region && size <= region->size && address - region->base <= region->size - size ? region
                                                                                           : NULL;
}

uint32_t lb_space_home(const lb_space *space, const lb_allocation *region, uint64_t address)
{
    uint64_t page = (address - region->base) / PAGE;
    if (region->placement == LAMBDABED_DSM_CYCLIC)
        return (uint32_t)page % space->ranks;
    return region->placement == LAMBDABED_DSM_BLOCKED ? (uint32_t)page / region->run
                                                      : (uint32_t)region->placement;
}

lb_directory_line lb_space_line(const lb_space *space, const lb_allocation *region, uint64_t line)
{
    uint64_t page = (line - region->base) / PAGE;
    if (region->placement == LAMBDABED_DSM_CYCLIC)
        page /= space->ranks;
    else if (region->placement == LAMBDABED_DSM_BLOCKED)
        page %= region->run;
    size_t offset = page * PAGE + line % PAGE;
    size_t index = offset / space->line_size;
    return (lb_directory_line){region->data + offset, &region->holders[index],
                               &region->flags[index]};
}
