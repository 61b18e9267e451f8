/* The method `switch`, after Takizawa, Endo and Matsuoka: ranks stay in order, and circuits go
 * round-robin to the pairs of leaf switches that communicate, whatever their bytes. */
#include "controller/planner/attach/planning.h"
#include "controller/planner/planners.h"

const lb_planner lb_planner_switch = {
    .name = "switch",
    .needs_traffic = true,
    .choose = lb_choose_by_turns,
};
