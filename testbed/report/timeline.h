/* A traced report's timeline, which its page draws. No I/O.
 *
 * The long lists are packed tables: rows of whole numbers, one after another in one text. Each
 * number is a base64 VLQ without a sign: five bits to a digit, the lowest first, and 32 added to
 * each digit but the last. Times are nanoseconds. A row's `gap` is the time since the row before it
 * ended, or for the first row since the report's beginning. */
#pragma once

#include <stdio.h>

#include "common/record.h"
#include "common/strv.h"

/* A thread that has called MPI. It computes between its calls. */
typedef struct {
    uint32_t job; /* an index into the report's jobs */
    uint32_t rank;
    uint32_t thread; /* 0 for the one that called MPI_Init */
    /* gap, length, index into `names`, and the number of calls that the row stands for */
    char *calls;
} lb_timeline_thread;

/* A direction of a link that has carried something. It is idle between its spans. */
typedef struct {
    char *name, *from, *to;
    char *spans; /* gap, length, load in thousandths, the longest queue in bytes */
} lb_timeline_link;

/* While a circuit was being set up, in seconds. */
typedef struct {
    lb_strv hosts;
    double from, to;
} lb_timeline_setup;

typedef struct {
    uint32_t job;
    /* gap, length, index into the job's "critical_path", and where the step took place: an index
     * into `threads` plus 1, and one into `links` plus 1. Either or both may be 0. */
    char *steps;
} lb_timeline_path;

typedef struct {
    lb_strv names;               /* of MPI's calls */
    lb_timeline_thread *threads; /* in order of job, rank and thread */
    size_t thread_count;
    /* In order of sending: the time since the last was sent, the time until it was received, the
     * sender's and the receiver's index into `threads`, bytes */
    char *messages;
    uint64_t omitted_messages; /* for lack of room */
    lb_timeline_link *links;   /* in the topology's order */
    size_t link_count;
    lb_timeline_setup *setups;
    size_t setup_count;
    lb_timeline_path *paths;
    size_t path_count;
} lb_timeline;

extern const lb_record_type lb_timeline_type;

/* Appends a row to a packed table. */
void lb_timeline_pack(FILE *table, const uint64_t *row, size_t count);
