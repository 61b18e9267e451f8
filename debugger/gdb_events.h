/* Keeps the state of ranks and threads up to date from GDB's asynchronous records: threads that
 * are created, run, stop and exit. It never calls GDB. */
#pragma once

#include "debugger/state.h"

/* The `on_event` of an lb_gdb, whose context is the lb_debugger. */
void lb_debugger_take_event(void *context, const lb_gdb *from, const lb_mi_record *record);

void lb_debugger_note_crash(lb_debugger *session, size_t rank, int number);

bool lb_debugger_runs(const lb_debugger *session, size_t rank);

/* Whether any rank has not exited. */
bool lb_debugger_is_alive(const lb_debugger *session);
