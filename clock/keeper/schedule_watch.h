/* Keeps the optical NICs on the schedule that the controller has posted. */
#pragma once

#include "clock/keeper/keeper.h"
#include "clock/keeper/rotor.h"

/* `state_path` is the controller's state file. */
bool lb_schedule_watch(lb_keeper *keeper, lb_rotor *rotor, const char *state_path, lb_error *error);
