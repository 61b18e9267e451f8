#include "testbed/compare/task_spool.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"
#include "common/printable.h"
#include "testbed/slurm/batch.h"

#define PREFIX "lambdabed-"
#define LOCK "%s/lock"
#define ENDED "%s/ended"
#define ORDERS "%s/%zu.json"
#define OUTCOME "%s/outcome.json"

// clang-format off
static const lb_record_type run_type = LB_RECORD_TYPE(lb_ordered_run,
    LB_FIELD(lb_ordered_run, number),
    LB_FIELD(lb_ordered_run, made_on, .nullable = true));

static const lb_record_type task_type = LB_RECORD_TYPE(lb_task_order,
    LB_LIST_FIELD(lb_task_order, runs, run_count, .type = &run_type));

const lb_record_type lb_array_orders_type = LB_RECORD_TYPE(lb_array_orders,
    LB_FIELD(lb_array_orders, experiment),
    LB_LIST_FIELD(lb_array_orders, tasks, task_count, .type = &task_type));

const lb_record_type lb_run_outcome_type = LB_RECORD_TYPE(lb_run_outcome,
    LB_FIELD(lb_run_outcome, task),
    LB_FIELD(lb_run_outcome, number),
    LB_FIELD(lb_run_outcome, node),
    LB_FIELD(lb_run_outcome, began),
    LB_FIELD(lb_run_outcome, lasted),
    LB_FIELD(lb_run_outcome, digests),
    LB_FIELD(lb_run_outcome, failure, .nullable = true),
    LB_FIELD(lb_run_outcome, loss, .nullable = true));
// clang-format on

bool lb_task_spool_make(lb_task_spool *spool, const char *stem, lb_error *error)
{
    uint64_t token = 0;
    lb_path runs = lb_run_folders_path(stem);
    lb_path real;
    *spool = (lb_task_spool){.lock = -1};
    if (getentropy(&token, sizeof token) == 0 && (mkdir(runs.text, 0777) == 0 || errno == EEXIST) &&
        realpath(runs.text, real.text)) {
        spool->name = lb_sprintf(PREFIX "%016" PRIx64, token);
        spool->path = lb_path_of("%s/%s", real.text, spool->name.text);
        if (mkdir(spool->path.text, 0777) == 0 &&
            mkdir(lb_path_of(ENDED, spool->path.text).text, 0777) == 0)
            spool->lock =
                open(lb_path_of(LOCK, spool->path.text).text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    }
    if (spool->lock < 0)
        return lb_fail(error, "cannot make a folder in %s: %s; give another --output",
                       LB_SHOWN_PATH(runs.text), strerror(errno));
    flock(spool->lock, LOCK_EX); /* Some shared file systems have no locks. */
    return true;
}

void lb_task_spool_remove(lb_task_spool *spool)
{
    lb_close(&spool->lock);
    lb_folder_remove(spool->path.text);
    rmdir(lb_path_of("%.*s", (int)(basename(spool->path.text) - spool->path.text), spool->path.text)
              .text);
}

static bool sweep(const char *path, lb_error *error)
{
    int lock = open(lb_path_of(LOCK, path).text, O_RDWR | O_CLOEXEC);
    bool is_in_use = flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    lb_close(&lock);
    if (is_in_use)
        return lb_bad_input(error, "another `compare` is making these runs on Slurm; wait for it, "
                                   "end it, or give another --output");
    const char *name = basename(path);
    lb_log("cancelling the jobs named %s, which an earlier `compare` has left", name);
    if (lb_slurm_cancel(name, &(lb_error){0}))
        lb_slurm_await_end(name);
    else
        lb_log("Slurm cannot be reached from here, so those jobs will end by themselves");
    lb_folder_remove(path);
    return true;
}

bool lb_task_spools_sweep(const char *stem, lb_error *error)
{
    lb_path runs = lb_run_folders_path(stem);
    lb_strv names = lb_folder_list(runs.text);
    bool swept = true;
    for (size_t i = 0; i < names.count && swept; i++)
        if (fnmatch(PREFIX "+([0-9a-f])", names.items[i], FNM_EXTMATCH) == 0)
            swept = sweep(lb_path_of("%s/%s", runs.text, names.items[i]).text, error);
    lb_strv_clear(&names);
    return swept;
}

static bool load(const char *path, const lb_record_type *type, void *record, lb_error *error)
{
    json_error_t cause;
    json_t *json = json_load_file(path, 0, &cause);
    bool loaded = json && lb_record_decode(type, json, record, error);
    if (!loaded)
        lb_fail(error, "cannot read %s: %s", LB_SHOWN_PATH(path), json ? error->text : cause.text);
    json_decref(json);
    return loaded;
}

bool lb_task_spool_write_orders(const char *spool, size_t first, const lb_array_orders *orders,
                                lb_error *error)
{
    return lb_file_replace_json(lb_path_of(ORDERS, spool, first).text,
                                lb_record_encode(&lb_array_orders_type, orders),
                                "the orders for Slurm's tasks", error);
}

bool lb_task_spool_read_orders(const char *spool, size_t first, lb_array_orders *orders,
                               lb_error *error)
{
    *orders = (lb_array_orders){0};
    return load(lb_path_of(ORDERS, spool, first).text, &lb_array_orders_type, orders, error);
}

bool lb_task_spool_deliver(const char *spool, const char *folder, const lb_run_outcome *outcome,
                           lb_error *error)
{
    lb_path place = lb_path_of(ENDED "/%zu.%zu", spool, outcome->task, outcome->number);
    return lb_file_replace_json(lb_path_of(OUTCOME, folder).text,
                                lb_record_encode(&lb_run_outcome_type, outcome),
                                "the outcome of a run", error) &&
           (rename(folder, place.text) == 0 ||
            lb_fail(error, "cannot make %s: %s", LB_SHOWN_PATH(place.text), strerror(errno)));
}

/* NFS may remember for a minute that a name was missing, but it lists a folder afresh. */
lb_strv lb_task_spool_deliveries(const char *spool)
{
    lb_strv names = lb_folder_list(lb_path_of(ENDED, spool).text);
    lb_strv paths = {0};
    for (size_t i = 0; i < names.count; i++)
        lb_strv_add(&paths, ENDED "/%s", spool, names.items[i]);
    lb_strv_clear(&names);
    return paths;
}

bool lb_task_spool_take_outcome(const char *delivery, lb_run_outcome *outcome, lb_error *error)
{
    lb_path path = lb_path_of(OUTCOME, delivery);
    *outcome = (lb_run_outcome){0};
    bool loaded = load(path.text, &lb_run_outcome_type, outcome, error);
    unlink(path.text);
    return loaded;
}
