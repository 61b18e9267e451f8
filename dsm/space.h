/* The global address space: which pages exist, where each has its home, and the storage of those
 * that have it here. Every rank makes the same calls, so all agree without messages. */
#pragma once

#include "common/error.h"
#include "dsm/directory.h"

typedef struct {
    uint64_t base, size, pages;
    int placement;
    uint32_t run; /* pages at rank 0 */
    size_t lines; /* at home here */
    uint8_t *data, *flags;
    uint64_t *holders;
} lb_allocation;

typedef struct {
    uint32_t rank, ranks;
    size_t line_size;
    uint64_t max_pages;               /* at each home */
    uint64_t pages[LB_DSM_MAX_RANKS]; /* in use there */
    uint64_t end;                     /* Addresses are never used again, so stale ones show. */
    lb_allocation *regions;           /* in order */
    size_t count;
} lb_space;

#define LB_DIRECTORY_ENTRY (sizeof(uint64_t) + 1) /* bytes for a line */

/* Returns 0 on failure. If this machine lacks the memory, the allocation's `data` is NULL. */
uint64_t lb_space_add(lb_space *space, uint64_t size, int placement, lb_error *error);
void lb_space_remove(lb_space *space, const lb_allocation *region);

/* The region that the address is in, or else the last before it, or NULL. */
const lb_allocation *lb_space_near(const lb_space *space, uint64_t address);

/* NULL unless all these bytes are in one. It lasts until the next change. */
const lb_allocation *lb_space_find(const lb_space *space, uint64_t address, uint64_t size);

uint32_t lb_space_home(const lb_space *space, const lb_allocation *region, uint64_t address);
lb_directory_line lb_space_line(const lb_space *space, const lb_allocation *region, uint64_t line);
