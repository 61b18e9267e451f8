/* Says when a circuit that is to be torn down has drained. It does no I/O and is handed the time.
 *
 * The ranks at its ends are told to leave it, and each answers once its neighbour has all that it
 * sent there. A rank that is stopped cannot answer, so silence on the circuit also ends the wait.
 * Such a rank later sends again whatever it cannot be sure of. After a restart, the wait
 * begins once the ranks have had time to find the new controller.
 *
 * A switch at a circuit's end loses its flows over it at once. The circuit has drained when the
 * timekeeper's counters show no packet on it, and in HFAST when the ranks have left it too. */
#pragma once

#include "controller/optical/circuits.h"

/* Whether the circuit has to drain before its flows go. */
bool lb_draining_is_needed(const lb_circuit_table *table, const lb_circuit *circuit);

/* For a circuit that drains. Ask again after a rank's answer, and at `drain.look_at`. */
bool lb_draining_is_over(const lb_circuit_table *table, lb_circuit *circuit, lb_time now);
