/* One board's copy of the shared memory, and of the directory that says who has which region.
 * Boards that make the same calls in the same order end up equal. No I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LB_REGION_NAME 48   /* bytes, with the zero at the end */
#define LB_MAX_REGIONS 8192 /* with each claim of a named one */
#define LB_REGION_GRAIN 64  /* regions begin at multiples of this */
#define LB_ALL_REGIONS UINT32_MAX

typedef struct {
    uint32_t offset, size;
} lb_region;

/* A claim, or a release. A region without a name belongs to a port of a host. One with a name is
 * for everyone, begins zeroed, and stays until it is released by that name. That is refused while
 * any port that has claimed it has not released all of its regions. */
typedef struct {
    uint32_t size;   /* claim; 0 only looks the name up */
    uint32_t spare;  /* claim: bytes that must stay free */
    uint32_t offset; /* release: of a region without a name, or LB_ALL_REGIONS for the port's */
    char name[LB_REGION_NAME];
} lb_claim;

typedef struct {
    lb_region region; /* of size 0 if there is none */
    uint32_t in_use;  /* bytes, in all regions */
    bool open;        /* a release by name was refused */
    bool crowded;     /* there are LB_MAX_REGIONS */
} lb_grant;

typedef struct lb_replica lb_replica;

/* The directory lies behind the memory, and the two together are the image. */
size_t lb_replica_image_size(size_t memory);

/* `image` is zeroed, and stays the caller's. */
lb_replica *lb_replica_new(uint8_t *image, size_t memory);
void lb_replica_free(lb_replica *replica);
void lb_replica_wipe(lb_replica *replica);

/* Both ignore what is out of range: of the memory, and of the image. */
void lb_replica_write(lb_replica *replica, uint32_t offset, const uint8_t *bytes, size_t size);
void lb_replica_restore(lb_replica *replica, uint32_t offset, const uint8_t *bytes, size_t size);

/* The first part of the image from *offset on that has been written to, of `max` bytes at most.
 * Moves *offset to it, and returns NULL if there is none. */
const uint8_t *lb_replica_next_written(const lb_replica *replica, uint32_t *offset, size_t max,
                                       size_t *size);

lb_grant lb_replica_claim(lb_replica *replica, const lb_claim *claim, uint32_t host, uint32_t port);

/* Returns the region, or the last of them. */
lb_grant lb_replica_release(lb_replica *replica, const lb_claim *claim, uint32_t host,
                            uint32_t port);

/* Releases the regions without a name of all hosts but these, which are bits. */
void lb_replica_keep_only(lb_replica *replica, uint64_t hosts);
