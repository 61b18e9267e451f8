/* The clock's memory, as the timekeeper has it (clock/page.h).
 *
 * The first part is for root and the cluster's owner, and is a private cluster's only one. Each
 * member of a class gets another with their first process. Parts are never freed. */
#pragma once

#include "clock/keeper/keeper.h"
#include "common/membership.h"

typedef struct lb_part {
    struct lb_part *next;
    lb_clock_part *memory;
    uid_t member;          /* LB_NO_USER for the first */
    int fds[LB_CLOCK_FDS]; /* for its processes */
    lb_watch doorbell;
    lb_watch watches;        /* a member's epoll set; the first part uses the timekeeper's own */
    uint32_t escapes;        /* the most that it has ever shown */
    uint32_t slots_admitted; /* like its `slots_used`, but no program can lower it */
    struct lb_threads *threads;
    struct lb_thread *by_slot[LB_MAX_THREADS];
} lb_part;

/* Makes the page, the port sequences and the first part. The timekeeper has its epoll set. */
bool lb_parts_make_first(lb_keeper *keeper, lb_error *error);

/* Appends a member's part. Its epoll set is not yet watched. */
lb_part *lb_parts_add(lb_keeper *keeper, uid_t member, lb_error *error);

/* The first part, unless the user is a member who has one. */
lb_part *lb_part_of(const lb_keeper *keeper, uid_t user);

/* For what the timekeeper itself has found. */
void lb_parts_note_escape(const lb_keeper *keeper, const char *what);

/* Fills in the count of all parts' escapes, and the last of them. */
void lb_parts_report_escapes(const lb_keeper *keeper, lb_keeper_status *status);
