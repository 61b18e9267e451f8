/* The library that is preloaded into the ranks of an MPICH job, behind the clock library. It does
 * for them what the hook component does for Open MPI's.
 *
 * MPICH has no plugins, so it is wrapped from both sides: above at MPI's calls and their PMPI
 * names, and below at its calls of UCX. Every message passes there, also those inside collectives.
 * The library links neither, so a script that starts the program loads neither.
 *
 * This module knows the job: who the rank is, and how it reaches Hydra and the other ranks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdnoreturn.h>

#include "common/error.h"

#define LB_WRAPPER __attribute__((visibility("default")))

typedef struct {
    uint32_t id, rank, ranks; /* `ranks` is 0 until the process has joined */
} lb_mpich_job;

extern lb_mpich_job lb_job;

/* Before MPICH starts. It ends a rank whose times would be wrong. */
void lb_job_join(void);

/* Ends the rank, and so the job, with the reason in the verdict. */
noreturn void lb_job_refuse(const char *format, ...) LB_PRINTF(1, 2);

/* Valid once MPICH has exchanged its addresses. */
bool lb_job_shares_host(uint32_t rank);

/* Waits for all ranks through Hydra, which takes no time and sends nothing over the emulated links.
 * `progress` is called meanwhile, unless it is NULL. */
void lb_job_barrier(void (*progress)(void));

/* A message names its sender only by the rank in a communicator, which UCX knows nothing of. So for
 * a trace the sender leaves its rank in the job here, in memory that the ranks share. */
_Atomic uint16_t *lb_job_sender(uint32_t receiver, uint16_t context, uint16_t rank_in_context);

/* The function that a wrapper stands before. */
void *lb_job_function(const char *name);

#define LB_ORIGINAL(name)                                                                          \
    ({                                                                                             \
        static void *_Atomic found;                                                                \
        if (!found)                                                                                \
            found = lb_job_function(#name);                                                        \
        (__typeof__(&(name)))found;                                                                \
    })
