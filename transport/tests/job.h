/* A job of transports in one process, on loopback, with the test as their controller.
 * Message n from one rank to another has a size and content that the receiver can check. */
#pragma once

#include "transport/transport.h"

#define JOB_RANKS 4
#define JOB_THRESHOLD 8192

typedef struct {
    lb_transport *transport;
    lb_peer *peers[JOB_RANKS];
    uint32_t sent[JOB_RANKS], received[JOB_RANKS];
    size_t unfinished; /* sends */
    bool asleep;       /* its application makes no progress */
    lb_error failure;  /* empty, or what it was told */
} job_member;

extern job_member job[JOB_RANKS];

/* For the next job. Otherwise it takes zstd for every block. */
extern lb_compression job_compression;
extern bool job_checks_all;

/* A table is text such as "2>1 3>>1": to 2 by way of 1 on the tree, to 3 over a circuit to 1. */
void job_start(const char *const tables[JOB_RANKS]);
void job_set_table(uint32_t rank, const char *table);
void job_leave(uint32_t rank);
int job_end(void **state);

void job_send(uint32_t from, uint32_t to, size_t size);

/* One turn for everyone who is awake. */
void job_turn(void);

/* Turns until the condition holds, and fails the test if that takes absurdly long. */
#define job_run_until(condition)                                                                   \
    for (lb_time until = lb_now() + 60 * LB_SECOND; !(condition); job_turn())                      \
    assert_true(lb_now() < until)

bool job_all_delivered(void);
