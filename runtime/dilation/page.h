/* The page: a file that every program of a dilated cluster maps. It holds the common clock, the
 * hosts' emulated cores, and what the programs have to confess. */
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "common/error.h"
#include "runtime/dilation/cores.h"

/* Set only in a dilated cluster. */
#define LB_PAGE_VARIABLE "LAMBDABED_PAGE"
#define LB_DILATION_LIBRARY "dilation.so"

#define LB_CLOCK_IDS (CLOCK_TAI + 1)

typedef struct {
    _Atomic lb_time late; /* real time by which its programs have acted too late */
    lb_core cores[LB_MAX_SLOTS];
} lb_page_host;

typedef struct {
    double factor;
    lb_time epoch;                 /* when emulated and real time were the same */
    lb_time offsets[LB_CLOCK_IDS]; /* of each clock from CLOCK_MONOTONIC, then */
    uint32_t slots, host_count;
    _Atomic uint32_t escapes; /* programs started that dilation cannot reach, */
    char escapee[200];        /* and the last of them */
    lb_page_host hosts[];
} lb_page;

lb_page *lb_page_create(const char *path, double factor, uint32_t hosts, uint32_t slots,
                        lb_error *error);

/* NULL if it cannot be mapped. It stays mapped. */
lb_page *lb_page_open(const char *path);

/* Between real and emulated readings of CLOCK_MONOTONIC, and for durations. All saturate. */
lb_time lb_page_emulated(const lb_page *page, lb_time real);
lb_time lb_page_real(const lb_page *page, lb_time emulated);
lb_time lb_page_stretch(const lb_page *page, lb_time duration);

void lb_page_note_escape(lb_page *page, const char *program);
