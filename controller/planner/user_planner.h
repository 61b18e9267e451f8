/* Asks a user's planner, the FILE.py of --plan, and checks its answer. The planner has a process of
 * its own (python/lambdabed/planning/runner.py), which also enforces the limit of real time. So a
 * call here waits for as long as that process lives.
 *
 * Every error begins with the planner's file and line. */
#pragma once

#include "common/ipc/channel.h"
#include "controller/planner/host_routes.h"
#include "controller/planner/planners.h"

typedef struct {
    const lb_plan_resources *resources;
    const lb_demand *demand;
    lb_time now, period; /* since the job began; both are 0 before a job */
    bool is_scheduled;   /* A schedule runs, or is about to. */
} lb_planner_question;

/* Starts as {0}. The routes and the schedule fit the topology, and are NULL unless they were set.
 */
typedef struct {
    lb_splits splits;
    json_t *routes, *schedule;
} lb_planner_answer;

/* Sends a request, which it releases. Returns the reply to that very request, and not one that an
 * earlier controller has left unread. */
json_t *lb_user_planner_call(lb_channel *planner, json_t *request, lb_error *error);

bool lb_user_planner_ask(lb_channel *planner, const lb_planner_question *question,
                         lb_planner_answer *answer, lb_error *error);
void lb_planner_answer_clear(lb_planner_answer *answer);
