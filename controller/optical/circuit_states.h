/* Moves the table's circuits from state to state: through their set-up, draining and teardown, and
 * the switch's answers. circuits.c decides who may have which port, and alone calls these. */
#pragma once

#include "controller/optical/circuits.h"

/* Such a circuit holds neither its ports nor a place in the budget. */
static inline bool lb_circuit_is_released(const lb_circuit *circuit)
{
    return !lb_circuit_is_fixed(circuit) && circuit->state == LB_CIRCUIT_TEARING_DOWN;
}

/* Appends a circuit whose ports are chosen. Its set-up begins once nothing drains in its way. */
lb_circuit *lb_circuits_begin(lb_circuit_table *table, const lb_circuit *ends, lb_time now);

void lb_circuits_tear_down(lb_circuit_table *table, lb_circuit *circuit, lb_time now);

/* Appends a circuit in the state in which an earlier controller left it. */
void lb_circuits_resume(lb_circuit_table *table, const lb_circuit *saved, lb_time now);
