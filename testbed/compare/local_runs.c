#include "testbed/compare/local_runs.h"

#include <assert.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/compare/private_folder.h"

/* A place for one run at a time. */
typedef struct {
    cpu_set_t processors;
    bool is_private;
    lb_variant_runner *runner; /* NULL while it is vacant */
    lb_run_folder folder;
    lb_child child;
    int report, profile, layer; /* Each may be -1. */
} slot;

struct lb_local_runs {
    slot *slots;
    size_t width;
};

static cpu_set_t own_processors(void)
{
    cpu_set_t all = {0};
    sched_getaffinity(0, sizeof all, &all);
    return all;
}

size_t lb_local_runs_capacity(void)
{
    cpu_set_t all = own_processors();
    return (size_t)CPU_COUNT(&all);
}

/* A timekeeper keeps to the processors that it starts with, so no two choose the same. */
lb_local_runs *lb_local_runs_new(size_t width, bool are_private, lb_error *error)
{
    assert(width == 1 || (width > 1 && are_private));
    if (are_private && !lb_private_folder_prepare(error))
        return NULL;
    lb_local_runs *runs = lb_malloc(sizeof *runs);
    *runs = (lb_local_runs){lb_calloc(width, sizeof *runs->slots), width};
    for (size_t i = 0; i < width; i++)
        runs->slots[i] =
            (slot){.is_private = are_private, .report = -1, .profile = -1, .layer = -1};
    cpu_set_t all = own_processors();
    size_t dealt = 0;
    for (int processor = 0; processor < CPU_SETSIZE; processor++)
        if (CPU_ISSET(processor, &all))
            CPU_SET(processor, &runs->slots[dealt++ % width].processors);
    return runs;
}

static void vacate(slot *place)
{
    lb_close(&place->report);
    lb_close(&place->profile);
    lb_close(&place->layer);
    place->runner = NULL;
}

void lb_local_runs_free(lb_local_runs *runs)
{
    slot *end = runs->slots + runs->width;
    for (const slot *place = runs->slots; place < end; place++)
        if (place->runner)
            kill(place->child.pid, SIGTERM);
    for (slot *place = runs->slots; place < end; place++) {
        if (!place->runner)
            continue;
        lb_child_result unwanted = lb_child_end(&place->child, lb_child_wait(place->child.pid));
        lb_child_clear(&unwanted);
        vacate(place);
    }
    free(runs->slots);
    free(runs);
}

static bool prepare_child(void *context, lb_error *error)
{
    const slot *place = context;
    if (!place->is_private)
        return true;
    sched_setaffinity(0, sizeof place->processors, &place->processors);
    return lb_private_folder_enter(place->layer, lb_run_folder_draft(place->folder).text,
                                   place->folder.user, error);
}

/* Starts the run, or before it the one that makes its profile. */
static bool start_child(slot *place, lb_variant_runner *runner, lb_error *error)
{
    if (place->is_private && (place->layer = lb_private_folder_make(error)) < 0)
        return false;
    int topology = lb_child_file(runner->topology->source, runner->topology->source_size);
    lb_strv arguments = {0};
    lb_strv_add(&arguments, "run");
    lb_strv_add(&arguments, "/dev/fd/%d", topology);
    place->report = lb_child_file("", 0);
    lb_strv_add(&arguments, "--report=/dev/fd/%d", place->report);
    if (runner->needs_profile && runner->traffic < 0) {
        lb_info("one more run, for the traffic that the plan needs");
        place->profile = lb_child_file("", 0);
        lb_strv_add(&arguments, "--profile=/dev/fd/%d", place->profile);
        lb_strv_extend(&arguments, runner->profile_options.items);
    } else {
        lb_strv_extend(&arguments, runner->options.items);
        if (runner->needs_profile)
            lb_strv_add(&arguments, "--traffic=/dev/fd/%d", runner->traffic);
        if (runner->is_traced)
            lb_strv_add(&arguments, "--trace=%s/" LB_KEPT_TRACE,
                        lb_run_folder_draft(place->folder).text);
    }
    lb_strv_add(&arguments, "--");
    lb_strv_extend(&arguments, runner->command.items);
    bool started = lb_child_begin(&arguments, prepare_child, place, &place->child, error);
    fcntl(place->report, F_SETFD, FD_CLOEXEC); /* The runs beside it are not to inherit this. */
    lb_strv_clear(&arguments);
    lb_close(&topology);
    place->runner = runner;
    if (!started)
        vacate(place);
    return started;
}

bool lb_local_runs_start(lb_local_runs *runs, lb_variant_runner *runner, lb_run_folder folder,
                         lb_error *error)
{
    slot *place = runs->slots;
    while (place->runner)
        place++;
    assert(place < runs->slots + runs->width);
    place->folder = folder;
    return start_child(place, runner, error);
}

/* This process may have inherited other children. */
static slot *await_child(lb_local_runs *runs, lb_child_result *result)
{
    for (;;) {
        int status = 0;
        pid_t pid = wait(&status);
        for (slot *place = runs->slots; place < runs->slots + runs->width; place++) {
            if (place->runner && place->child.pid == pid) {
                *result = lb_child_end(&place->child, lb_exit_status(status));
                return place;
            }
        }
    }
}

/* Two repeats side by side may each make a profile. Both then follow the first. */
static bool start_after_profile(slot *place, lb_error *error)
{
    lb_variant_runner *runner = place->runner;
    if (runner->traffic < 0) {
        runner->traffic = place->profile;
        place->profile = -1;
    }
    vacate(place);
    return start_child(place, runner, error);
}

static bool collect(const slot *place, lb_ended_run *ended, lb_error *error)
{
    ended->report = lb_file_text(lb_path_of("/dev/fd/%d", place->report).text, error);
    if (ended->report && !*ended->report) {
        free(ended->report);
        ended->report = NULL;
    }
    lb_path files = lb_path_of("%s/" LB_KEPT_FILES, lb_run_folder_draft(place->folder).text);
    ended->lost_files =
        place->is_private && !(lb_user_borrow(place->folder.user, &ended->loss) &&
                               lb_private_folder_copy(place->layer, files.text, &ended->loss));
    lb_user_return();
    return (ended->child.status == 0 && ended->report) ||
           lb_fail(error, "the run ended with status %d", ended->child.status);
}

bool lb_local_runs_await(lb_local_runs *runs, lb_ended_run *ended, lb_error *error)
{
    for (;;) {
        *ended = (lb_ended_run){0};
        slot *place = await_child(runs, &ended->child);
        ended->number = place->folder.number;
        if (place->profile < 0 || ended->child.status) {
            bool succeeded = collect(place, ended, error);
            vacate(place);
            return succeeded;
        }
        lb_child_clear(&ended->child);
        if (!start_after_profile(place, error))
            return false;
    }
}

void lb_ended_run_clear(lb_ended_run *ended)
{
    lb_child_clear(&ended->child);
    free(ended->report);
    *ended = (lb_ended_run){0};
}
