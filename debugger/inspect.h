/* Shows stopped ranks: where they are, and what their variables hold. Each function prints to
 * standard output for a set of ranks, and ranks with the same answer share a line. */
#pragma once

#include "debugger/state.h"

void lb_print_stops(lb_debugger *session, const bool *set);

/* Moves each rank's selected frame outwards, or inwards for a negative count, as far as it can.
 * Only frames with source lines count. Fails if no rank has such a frame in that direction. */
bool lb_select_frames(lb_debugger *session, const bool *set, long count, lb_error *error);

/* `whole` includes the frames inside MPI and Python's interpreter. */
void lb_print_stacks(lb_debugger *session, const bool *set, bool whole, bool all_threads);

/* These two fail only if they fail for every rank. The second runs a command of GDB's own. */
bool lb_print_value(lb_debugger *session, const bool *set, const char *expression, lb_error *error);
bool lb_print_command(lb_debugger *session, const bool *set, const char *command, lb_error *error);
