/* A cell is what the manual calls a frame on the AWG ring. The code keeps "frame" for the
 * transport's, which may take many cells. No I/O. */
#pragma once

#include "common/abi/awg_model.h"

#define LB_CELL_HEADER 56
#define LB_MAX_CELLS_ON_THE_WAY 1024 /* numbered ones that some board still lacks */
#define LB_MAX_CELL (LB_CELL_HEADER + LB_AWG_MAX_FRAME)

typedef enum {
    /* These are numbered under the token, and every board applies them in that order. */
    LB_CELL_WRITE = 1, /* at `address` */
    LB_CELL_SIGNAL,    /* to the port `address` on the host `target` */
    LB_CELL_CLAIM,     /* for the origin's port `address` */
    LB_CELL_RELEASE,   /* the same */
    LB_CELL_COPY,      /* a write for boards that are joining */
    LB_CELL_SETTLED,   /* those boards now have the whole memory */
    LB_CELL_TOKEN,     /* This one is not numbered. Its `address` is an lb_token_motion. */
    /* These are the emulator's own, and take no time in the model. */
    LB_CELL_TOKEN_REQUEST, /* asks the holder to pass the token on */
    LB_CELL_CHECK,         /* collects the numbers that boards lack */
    LB_CELL_GATHER,        /* collects what each board of a new ring has */
    LB_CELL_COMMIT,        /* and tells all of them */
} lb_cell_type;

typedef struct {
    uint8_t type;
    uint8_t origin, target; /* hosts */
    uint8_t hops;           /* boards that have passed it on */
    uint8_t min_hops;       /* token: hops to go at least; check: 1 if it also requests the token */
    bool marked;            /* it has passed a board that lacks something */
    uint16_t size;
    uint32_t address;
    uint64_t epoch;
    uint64_t sequence; /* its own number; of a token or check, the first that was not in use */
    uint64_t stable;   /* all boards have every number below this */
    uint64_t serial;   /* token: the hops that it has made */
    lb_time due;       /* when the model has it arrive */
    const uint8_t *payload;
} lb_cell;

static inline bool lb_cell_is_numbered(const lb_cell *cell)
{
    return cell->type < LB_CELL_TOKEN;
}

/* Returns the size. There must be room for LB_CELL_HEADER and the payload. */
size_t lb_cell_write(const lb_cell *cell, uint8_t *bytes);

/* Takes any bytes. The payload points into them. */
bool lb_cell_read(const uint8_t *bytes, size_t size, lb_cell *cell);

/* A cell with its own copy of the payload. Release it with free(). */
lb_cell *lb_cell_copy(const lb_cell *cell);
