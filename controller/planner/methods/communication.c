/* The method `communication`, after Takizawa, Endo and Matsuoka: heavy partners are first placed on
 * one leaf, and the traffic that is left between leaves gets its circuits as under `switch`. */
#include "controller/planner/attach/planning.h"
#include "controller/planner/planners.h"

const lb_planner lb_planner_communication = {
    .name = "communication",
    .needs_traffic = true,
    .ranks = LB_RANKS_BY_TRAFFIC,
    .choose = lb_choose_by_turns,
};
