#include "testbed/compare/slurm_task.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/process.h"
#include "testbed/cluster/datapath.h"
#include "testbed/cluster/doctor.h"
#include "testbed/compare/dependencies.h"
#include "testbed/compare/task_spool.h"
#include "testbed/slurm/allocation.h"

typedef struct {
    const char *spool;
    size_t number;
    lb_slurm_allocation allocation;
    lb_user user;
    lb_results results; /* without runs */
    lb_variant_runner *runners;
    lb_local_runs *machine;
} task;

/* A run that Slurm has ended is no result, so nothing is handed over. Slurm kills what outlives
 * this process, and the cluster has yet to remove its state. */
static void give_way(int number)
{
    signal(SIGTERM, SIG_IGN);
    kill(0, SIGTERM);
    while (wait(NULL) > 0)
        continue;
    _exit(LB_EXIT_SIGNAL + number);
}

static bool begin(task *self, lb_run_folder folder, lb_run_outcome *outcome, lb_error *error)
{
    struct stat draft;
    if (!lb_run_folder_begin(folder, error))
        return false;
    if (stat(lb_run_folder_draft(folder).text, &draft) < 0)
        return lb_fail(error, "cannot use the run's folder: %s", strerror(errno));
    outcome->began = lb_time_of(&draft.st_ctim);
    outcome->digests = lb_dependency_digests(&self->results, folder.number);
    lb_variant_runner *runner =
        &self->runners[lb_results_variant_index(&self->results, folder.number)];
    return lb_local_runs_start(self->machine, runner, folder, error);
}

static bool make_run(task *self, size_t number, bool *succeeded, lb_error *error)
{
    lb_path stem = lb_path_of("%s/%zu", self->spool, self->number);
    lb_run_folder folder = {stem.text, number, self->user};
    lb_run_outcome outcome = {self->number, number, .node = self->allocation.node.text};
    lb_ended_run ended = {0};
    lb_error failure;
    lb_time began = lb_now();
    bool ok = begin(self, folder, &outcome, error);
    if (ok) {
        *succeeded = lb_local_runs_await(self->machine, &ended, &failure);
        outcome.lasted = lb_now() - began;
        outcome.failure = *succeeded ? NULL : failure.text;
        outcome.loss = ended.lost_files ? ended.loss.text : NULL;
        if (!*succeeded)
            sleep(1); /* Slurm signals a job's processes one by one, and ours may be the last. */
        ok = lb_run_folder_fill(folder, &ended.child, ended.report, error) &&
             lb_task_spool_deliver(self->spool, lb_run_folder_draft(folder).text, &outcome, error);
    }
    json_decref(outcome.digests);
    lb_ended_run_clear(&ended);
    return ok;
}

static bool make_runs(task *self, const lb_task_order *order, lb_error *error)
{
    if (!(self->machine = lb_local_runs_new(1, true, error)))
        return false;
    bool ok = true;
    bool succeeded = true;
    for (size_t i = 0; i < order->run_count && ok && succeeded; i++) {
        const lb_ordered_run *run = &order->runs[i];
        if (!run->made_on || strcmp(run->made_on, self->allocation.node.text) != 0)
            ok = make_run(self, run->number, &succeeded, error);
    }
    lb_local_runs_free(self->machine);
    return ok;
}

bool lb_slurm_task_run(const char *spool, size_t first, lb_error *error)
{
    task self = {.spool = spool};
    lb_array_orders orders;
    if (!lb_slurm_allocation_enter(&self.allocation, error) ||
        !lb_user_calling(&self.user, error) || !lb_doctor_require_clock(error) ||
        !lb_datapath_check_tun(error) || !lb_task_spool_read_orders(spool, first, &orders, error))
        return false;
    self.number = first + self.allocation.index;
    setpgid(0, 0);
    signal(SIGTERM, give_way);
    bool ok = (self.allocation.index < orders.task_count ||
               lb_fail(error, "there is no order for task %zu", self.number)) &&
              lb_results_init(&self.results, orders.experiment, error) &&
              (self.runners = lb_variant_runners_new(&self.results.experiment, error)) &&
              make_runs(&self, &orders.tasks[self.allocation.index], error);
    if (self.runners)
        lb_variant_runners_free(self.runners, self.results.experiment.variant_count);
    lb_results_clear(&self.results);
    lb_record_clear(&lb_array_orders_type, &orders);
    return ok;
}
