/* The reasons that `explain` gives while a schedule runs. */
#pragma once

#include "controller/optical/scheduling.h"

/* Why a message between two hosts takes their slices, or does not. NULL without a schedule. */
json_t *lb_explain_schedule(const lb_scheduling *scheduling, lb_host_pair hosts, uint64_t size);
