/* Runs a user's planner as the controller's live planner. The clock is held for the whole of each
 * call, so the planner's real time changes no result.
 *
 * After a failure the planner is not asked again. The reason goes into a file, where the commands
 * that wait for a job, the verdict and `status` find it. */
#pragma once

#include "controller/controller.h"

typedef struct lb_user_planning lb_user_planning;

/* Takes over the socket to the planner, and becomes the delegate of the controller's replanner. */
lb_user_planning *lb_user_planning_new(lb_controller *controller, int socket,
                                       const char *failure_path);
void lb_user_planning_free(lb_user_planning *planning);
