/* How the controller tells the hosts' optical NICs, which are in the timekeeper, what schedule to
 * follow. It replaces a file beside its state file, and then writes to a named pipe of the
 * timekeeper's. Both happen in one turn, so the change has a definite emulated instant. The
 * controller's successor reads the same file. */
#pragma once

#include "topologies/model/schedule.h"

typedef struct {
    lb_circuit_schedule running;
    uint32_t bank;   /* of its tags */
    uint64_t starts; /* Whenever this grows, a cycle begins. At 0, the first packet begins one. */
    bool is_ending;  /* Frames are no longer handed to third hosts. */
    bool has_wanted;
    lb_circuit_schedule wanted; /* that is to follow, which concerns only the controller */
} lb_schedule_notice;

bool lb_schedule_notice_post(const char *state_path, const lb_topology *topology,
                             const lb_schedule_notice *notice, lb_error *error);

/* Where there is no file, it succeeds with *found false. The caller owns the schedules. */
bool lb_schedule_notice_read(const char *state_path, const lb_topology *topology,
                             lb_schedule_notice *notice, bool *found, lb_error *error);

/* Makes the pipe. Returns a descriptor that is readable after each post, or -1. */
int lb_schedule_notice_listen(const char *state_path, lb_error *error);
