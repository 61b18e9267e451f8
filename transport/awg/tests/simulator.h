/* Boards on a simulated AWG, with a simulated clock. The network keeps each hop's order, takes a
 * random time, and loses what it is told to. */
#pragma once

#include "common/tests/unit.h"
#include "transport/awg/ring/ring.h"

#define SIM_HOSTS 6
#define SIM_MEMORY (256 * 1024)

typedef struct {
    lb_ring *ring;
    lb_replica *replica;
    uint8_t *image;
    lb_ring_view view;
    int next;           /* the host that gets its light, or -1 */
    size_t unconfirmed; /* cells */
    lb_time confirmed_at;
    lb_grant grant; /* its own last */
    size_t signals;
    lb_time signalled_at;
} sim_board;

extern struct sim {
    sim_board boards[SIM_HOSTS];
    lb_time now;
    lb_time slowest_hop; /* of that network */
    double loss;
    uint8_t lose_next; /* the next cell of this type, if not 0 */
    size_t cells, lost;
    uint64_t random;
    void (*on_signal)(uint32_t host, const lb_awg_signal *signal);
} sim;

/* The default model. */
lb_awg sim_model(void);

void sim_start(const lb_awg *model, uint64_t seed);
int sim_end(void **state);

/* Rings are digits with spaces between: "021 34". Returns once all boards have been told. */
void sim_tune(const char *rings);

/* Gives a host a new, blank board. */
void sim_replace(uint32_t host);

void sim_write(uint32_t host, uint32_t offset, const void *bytes, size_t size,
               const lb_awg_signal *signal);
lb_grant sim_claim(uint32_t host, lb_cell_type type, lb_claim claim);

void sim_run_for(lb_time duration);

/* Runs until nothing is left to do, and fails if that takes absurdly long. */
void sim_settle(void);

bool sim_are_equal(uint32_t a, uint32_t b);
