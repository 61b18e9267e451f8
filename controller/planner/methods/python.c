/* The properties of a user's planner, before a job and while jobs run. Its choices are made in
 * another process; see user_planner.h. */
#include "controller/planner/planners.h"

const lb_planner lb_planner_python = {
    .name = "python",
    .whenever_sooner = true,
};

static bool step(void *state, const lb_live_input *input, lb_splits *splits)
{
    (void)state;
    return input->delegate.step(input->delegate.context, input, splits);
}

static void clear(void *state)
{
    (void)state;
}

const lb_planner lb_planner_python_live = {
    .name = "python",
    .whenever_sooner = true,
    .state_size = 1,
    .step = step,
    .clear = clear,
};
