#include "testbed/spread/arrivals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/abi/state_root.h"
#include "common/printable.h"
#include "testbed/spread/message.h"
#include "testbed/spread/sharing.h"

#define MAX_RETIMINGS 8

static bool check_task(const lb_lead_orders *orders, const lb_task_arrival *task, lb_error *error)
{
    if (strcmp(task->version, LB_VERSION) != 0)
        return lb_fail(error,
                       "the node %s has lambdabed %s, and not " LB_VERSION "; install the same",
                       task->name, task->version);
    return (task->number < orders->task_count && !orders->tasks[task->number].name) ||
           lb_fail(error, "the node %s has a task too many; leave --ntasks to lambdabed",
                   task->name);
}

static bool check_shared(const lb_task_arrival *task, int socket, const char *folder,
                         lb_error *error)
{
    return lb_sharing_test(socket, folder) != LB_FOLDER_APART ||
           lb_fail(error,
                   "the node %s does not share the folder %s with this machine; work on a file "
                   "system that the nodes share, and keep the run's files there",
                   task->name, LB_SHOWN_PATH(folder));
}

/* Each machine has a state folder of the same path. This command may be on one of them. */
static bool check_folders(lb_arrival_checks *checks, const lb_lead_orders *orders,
                          const lb_task_arrival *task, int socket, lb_error *error)
{
    const char *state = getenv(LB_STATE_PARENT_VARIABLE);
    if (state && *state && lb_sharing_test(socket, state) == LB_FOLDER_SHARED &&
        ++checks->sharers > 1)
        return lb_fail(
            error,
            "the nodes share %s, and each needs a state of its own; set " LB_STATE_PARENT_VARIABLE
            " to a folder on their own disks",
            LB_SHOWN_PATH(state));
    bool shared = check_shared(task, socket, orders->folder, error);
    for (size_t i = 0; i < checks->folders->count && task->number == LB_LEAD && shared; i++)
        shared = check_shared(task, socket, checks->folders->items[i], error);
    return shared;
}

bool lb_arrival_check(lb_arrival_checks *checks, const lb_lead_orders *orders,
                      const lb_task_arrival *task, int socket, lb_error *error)
{
    return check_task(orders, task, error) && check_folders(checks, orders, task, socket, error);
}

static bool seem_equal(const lb_lead_orders *orders)
{
    for (size_t task = 1; task < orders->task_count; task++)
        if (lb_core_speed(orders->tasks[task].timing, orders->tasks[LB_LEAD].timing) != 1)
            return false;
    return true;
}

/* Whatever else a machine does can slow its core for a while, but nothing speeds it up. A task that
 * does not answer is noticed afterwards. */
static void time_again(lb_lead_orders *orders, const struct pollfd *sockets)
{
    for (size_t task = 0; task < orders->task_count; task++)
        lb_peer_send(sockets[task].fd, LB_PEER_TIMING, NULL, 0);
    for (size_t task = 0; task < orders->task_count; task++) {
        lb_core_timing *timing = &orders->tasks[task].timing;
        lb_core_timing fresh = {0};
        lb_peer_message answer;
        lb_error error;
        if (lb_peer_receive(sockets[task].fd, &answer, &error) &&
            lb_peer_decode(&answer, &lb_core_timing_type, &fresh, &error))
            *timing = (lb_core_timing){MIN(timing->fastest, fresh.fastest), fresh.upper_quartile};
        free(answer.bytes);
    }
}

void lb_arrivals_confirm_timings(lb_lead_orders *orders, const struct pollfd *sockets)
{
    for (int i = 0; i < MAX_RETIMINGS && !seem_equal(orders); i++)
        time_again(orders, sockets);
}
