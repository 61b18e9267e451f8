#include "ompi_config.h"

#include "mpi-plugin/hook/gang.h"

#include <dirent.h>
#include <dlfcn.h>
#include <sys/prctl.h>

#include "ompi/communicator/communicator.h"
#include "opal/runtime/opal_progress.h"

#include "common/memory.h"
#include "mpi-plugin/compat/compat.h"
#include "mpi-plugin/compat/sessions.h"
#include "mpi-plugin/hook/fatal_errors.h"
#include "mpi-plugin/hook/wait_tracker.h"
#include "mpi-plugin/progress/blocking_calls.h"
#include "scheduler/rank/call.h"
#include "scheduler/rank/hold.h"
#include "scheduler/rank/signals.h"

static lb_request_page *page;
static pid_t *own_threads; /* the program's, from before MPI_Init */
static size_t own_count;
static lb_gang_description job;
static lb_time paused_before;

static size_t list_threads(pid_t **threads)
{
    size_t count = 0;
    DIR *folder = opendir("/proc/self/task");
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        *threads = lb_grown(*threads, count, sizeof **threads);
        (*threads)[count] = (pid_t)strtol(entry->d_name, NULL, 10);
        count += (*threads)[count] > 0;
    }
    if (folder)
        closedir(folder);
    return count;
}

void lb_gang_before_init(void)
{
    if (!page && !(page = lb_request_page_map()))
        return;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* A script may have started this process. */
    own_count = list_threads(&own_threads);
    pid_t early = lb_sessions_early_thread();
    for (size_t i = 0; i < own_count; i++)
        if (own_threads[i] == early)
            own_threads[i] = own_threads[--own_count];
}

/* Deadlock detection leaves out the threads that MPI_Init has started. */
static void publish_mpi_threads(void)
{
    pid_t *threads = NULL;
    size_t count = list_threads(&threads);
    size_t named = 0;
    for (size_t i = 0; i < count && named < LB_MAX_MPI_THREADS; i++) {
        bool own = false;
        for (size_t k = 0; k < own_count; k++)
            own |= own_threads[k] == threads[i];
        if (!own)
            page->mpi_threads[named++] = threads[i];
    }
    free(threads);
    free(own_threads);
    own_threads = NULL;
}

/* A rank that is connected to another job counts as busy, since a message may come from there.
 * Unmatched messages may be many, so they are listed only if nothing has happened since the last
 * answer. That is always so in the round that finds a deadlock. */
static lb_probe_answer own_state(void)
{
    static uint64_t last_activity;
    bool is_quiet = last_activity == page->activity;
    last_activity = page->activity;
    lb_probe_answer answer = {LB_RANK_BUSY, gettid(), .multiple = lb_ompi_is_thread_multiple()};
    bool finalizes = lb_sessions_are_ending();
    const char *call = finalizes ? "MPI_Finalize" : lb_blocking_caller();
    FILE *out = call && !ompi_comm_num_dyncomm ? fmemopen(answer.text, sizeof answer.text, "w") : 0;
    if (!out)
        return answer;
    answer.state = finalizes ? LB_RANK_FINALIZES : LB_RANK_WAITS;
    fprintf(out, "waits in %s", call);
    lb_wait_tracker_print(out);
    if (is_quiet)
        lb_wait_tracker_print_unmatched(out);
    fclose(out);
    if (!finalizes)
        lb_account_for_signals(&answer);
    return answer;
}

static int answer_probe(void)
{
    static atomic_flag answering = ATOMIC_FLAG_INIT;
    uint32_t probe = atomic_load_explicit(&page->probe, memory_order_relaxed);
    if (probe == atomic_load_explicit(&page->answered, memory_order_relaxed) ||
        atomic_flag_test_and_set(&answering))
        return 0;
    page->answer = own_state();
    page->answered = probe;
    atomic_flag_clear(&answering);
    return 0;
}

/* The callback stays until Open MPI's loop is gone, for a rank may wait in MPI_Finalize. */
void lb_gang_after_init(void)
{
    if (!page)
        return;
    void (*catch_crashes)(void) = dlsym(RTLD_DEFAULT, LB_CATCH_CRASHES);
    if (catch_crashes)
        catch_crashes();
    publish_mpi_threads();
    lb_wait_tracker_begin(&page->activity);
    lb_fatal_errors_begin(page);
    opal_progress_register(answer_probe);
    if (job.job) /* MPI has ended, and started again. */
        return;
    lb_call_daemon(page, LB_SERVICE_START, 0, &job);
    paused_before = page->paused;
}

json_t *lb_gang_before_finalize(void)
{
    if (!page)
        return json_object();
    lb_fatal_errors_end();
    lb_wait_tracker_end();
    return json_pack("{sI sf}", "id", (json_int_t)job.job, "paused_seconds",
                     (double)(page->paused - paused_before) / LB_SECOND);
}
