#include "controller/user_planning.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/abi/member_logs.h"
#include "common/abi/virtual_time.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "controller/planner/user_planner.h"

struct lb_user_planning {
    lb_controller *controller;
    lb_channel *planner;
    const char *failure_path;
    bool has_failed;
    lb_time began;            /* the job that the planner's time counts from; 0 between jobs */
    lb_planner_answer answer; /* from a step until it is carried out */
};

static void fail(lb_user_planning *self, const lb_error *cause)
{
    lb_error error;
    lb_log("the planner failed: %s", cause->text);
    if (!lb_file_replace_json(self->failure_path, lb_reply_from_error(cause), "the failure",
                              &error))
        lb_log("%s", error.text);
    shutdown(lb_channel_fd(self->planner), SHUT_RDWR);
    self->has_failed = true;
}

/* The clock's own reading depends on how long the cluster has been idle, and would not repeat. */
static lb_time start_of_newest_job(void)
{
    const char *path = getenv(LB_JOB_LOG_VARIABLE);
    lb_job_list jobs = {0};
    lb_time started = 0;
    if (path && lb_job_log_read(path, NULL, &jobs, &(lb_error){0}))
        lb_member_logs_add_jobs(path, &jobs, &(lb_error){0});
    for (size_t i = 0; i < jobs.count; i++)
        if (isnan(jobs.items[i].seconds) && jobs.items[i].started <= lb_now())
            started = MAX(started, jobs.items[i].started);
    lb_job_list_clear(&jobs);
    return started ? started : lb_now();
}

static size_t count_between(const lb_splits *splits, lb_host_pair ends)
{
    size_t count = 0;
    for (size_t i = 0; i < splits->circuit_count; i++)
        count += lb_same_hosts(splits->circuits[i], ends);
    return count;
}

static bool have_same_circuits(const lb_splits *one, const lb_splits *other)
{
    for (size_t i = 0; i < one->circuit_count; i++)
        if (count_between(one, one->circuits[i]) != count_between(other, one->circuits[i]))
            return false;
    return one->circuit_count == other->circuit_count;
}

static const lb_circuit_schedule *newest_schedule(const lb_controller *controller)
{
    const lb_schedule_notice *notice = &controller->scheduling.notice;
    return notice->has_wanted ? &notice->wanted : &notice->running;
}

/* Setting the same schedule again would begin its cycle anew. */
static bool is_new_schedule(const lb_controller *controller, const lb_circuit_schedule *schedule)
{
    json_t *old = lb_schedule_json(controller->topology, newest_schedule(controller));
    json_t *new = lb_schedule_json(controller->topology, schedule);
    bool differs = !json_equal(old, new);
    json_decref(old);
    json_decref(new);
    return differs;
}

static bool ask(lb_user_planning *self, const lb_live_input *input, lb_error *error)
{
    const lb_controller *controller = self->controller;
    self->began = self->began ? self->began : start_of_newest_job();
    lb_planner_question question = {input->resources, input->recent, lb_now() - self->began,
                                    controller->replanner.period,
                                    newest_schedule(controller)->slices > 0};
    lb_virtual_time()->hold_without_limit(true);
    bool answered = lb_user_planner_ask(self->planner, &question, &self->answer, error);
    lb_virtual_time()->hold_without_limit(false);
    return answered;
}

static void swap(lb_splits *one, lb_splits *other)
{
    lb_splits first = *one;
    *one = *other;
    *other = first;
}

/* The circuits that are to follow a schedule stay in the plan until it has given up the ports. */
static bool step(void *context, const lb_live_input *input, lb_splits *splits)
{
    lb_user_planning *self = context;
    lb_planner_answer *answer = &self->answer;
    lb_error error;
    if (newest_schedule(self->controller)->slices > 0)
        splits->circuit_count = 0;
    if (!self->has_failed && !ask(self, input, &error))
        fail(self, &error);
    if (self->has_failed)
        return false;
    if (answer->schedule && !is_new_schedule(self->controller, &answer->splits.schedule)) {
        json_decref(answer->schedule);
        answer->schedule = NULL;
    }
    lb_schedule_clear(&answer->splits.schedule);
    if (have_same_circuits(splits, &answer->splits))
        return answer->schedule != NULL;
    swap(splits, &answer->splits);
    return true;
}

static void finish_step(void *context)
{
    lb_user_planning *self = context;
    lb_planner_answer *answer = &self->answer;
    lb_error error;
    if ((answer->routes && !lb_controller_set_routes(self->controller, answer->routes, &error)) ||
        (answer->schedule &&
         !lb_controller_set_schedule(self->controller, answer->schedule, &error)))
        fail(self, &error);
    lb_planner_answer_clear(answer);
}

static void end_jobs(void *context)
{
    lb_user_planning *self = context;
    self->began = 0;
}

lb_user_planning *lb_user_planning_new(lb_controller *controller, int socket,
                                       const char *failure_path)
{
    lb_user_planning *self = lb_malloc(sizeof *self);
    *self = (lb_user_planning){.controller = controller,
                               .planner = lb_channel_adopt(socket, "the planner's process"),
                               .failure_path = failure_path,
                               .has_failed = access(failure_path, F_OK) == 0};
    controller->replanner.delegate = (lb_live_delegate){step, finish_step, end_jobs, self};
    return self;
}

void lb_user_planning_free(lb_user_planning *planning)
{
    if (!planning)
        return;
    planning->controller->replanner.delegate = (lb_live_delegate){0};
    lb_channel_close(planning->planner);
    free(planning);
}
