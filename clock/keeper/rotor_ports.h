/* What a rotor's port sends in a slice, directly or for its partner to pass on. */
#pragma once

#include "clock/keeper/rotor_state.h"

void lb_rotor_wake_host(lb_rotor *rotor, uint32_t host, lb_time now);

void lb_rotor_transmit(lb_event *event, lb_time now);
