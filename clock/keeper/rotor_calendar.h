/* The rotor's calendar. A turn is a slice with the dark time before it, and turns count from the
 * epoch. */
#pragma once

#include "clock/keeper/rotor_state.h"

int64_t lb_rotor_turn_at(const lb_rotor *rotor, lb_time time);

lb_time lb_rotor_end_of(const lb_rotor *rotor, int64_t turn);

lb_time lb_rotor_length_of(const lb_rotor *rotor, int64_t turn);

/* When the dark time is over. */
lb_time lb_rotor_start_of(const lb_rotor *rotor, int64_t turn);

const lb_rotor_port *lb_rotor_partner(const lb_rotor_port *one, int64_t turn);

/* From 1 to a whole cycle. */
uint32_t lb_rotor_turns_until(const lb_rotor *rotor, int64_t turn, uint32_t slice);
