/* Synchronisation. Since a target keeps each origin's commands in order, any reply proves that all
 * earlier ones have been executed. */
#include "mpi-plugin/osc/window.h"

#include "common/memory.h"

/* Targets from `first` up to `last`. */
typedef struct {
    int first, last;
} span;

static span one(int target)
{
    return (span){target, target + 1};
}

static span all(ompi_win_t *win)
{
    return (span){0, lb_window_of(win)->ranks};
}

static void send_sync(lb_window *window, int target, lb_osc_command_kind kind)
{
    lb_osc_command *command = lb_calloc(1, sizeof *command);
    command->size = sizeof *command;
    command->kind = (int32_t)kind;
    lb_osc_buffer nothing = lb_bytes_at(NULL, 0);
    lb_window_send_command(window, target, command, kind == LB_OSC_COMPLETE ? NULL : &nothing,
                           NULL);
}

/* Makes progress at least once, for a program that polls its own window between such calls. */
static int await_replies(lb_window *window, span targets)
{
    opal_progress();
    for (int target = targets.first; target < targets.last; target++)
        lb_window_wait(&window->peers[target].replies_due, 0);
    atomic_thread_fence(memory_order_seq_cst);
    return OMPI_SUCCESS;
}

static int flush_span(lb_window *window, span targets)
{
    pthread_mutex_lock(&lb_osc_mutex);
    for (int target = targets.first; target < targets.last; target++)
        if (window->peers[target].unflushed)
            send_sync(window, target, LB_OSC_FLUSH);
    pthread_mutex_unlock(&lb_osc_mutex);
    return await_replies(window, targets);
}

static bool all_are(const lb_window *window, span targets, bool locked)
{
    for (int target = targets.first; target < targets.last; target++)
        if (window->peers[target].locked != locked)
            return false;
    return true;
}

static int lock_span(lb_window *window, span targets, lb_osc_command_kind kind, int assertion)
{
    if (!all_are(window, targets, false))
        return OMPI_ERR_RMA_SYNC;
    pthread_mutex_lock(&lb_osc_mutex);
    for (int target = targets.first; target < targets.last; target++) {
        lb_osc_peer *peer = &window->peers[target];
        peer->locked = true;
        peer->lock_taken = !(assertion & MPI_MODE_NOCHECK);
        if (peer->lock_taken)
            send_sync(window, target, kind);
    }
    pthread_mutex_unlock(&lb_osc_mutex);
    return await_replies(window, targets);
}

static int unlock_span(lb_window *window, span targets)
{
    if (!all_are(window, targets, true))
        return OMPI_ERR_RMA_SYNC;
    pthread_mutex_lock(&lb_osc_mutex);
    for (int target = targets.first; target < targets.last; target++) {
        window->peers[target].locked = false;
        if (window->peers[target].lock_taken)
            send_sync(window, target, LB_OSC_UNLOCK);
    }
    pthread_mutex_unlock(&lb_osc_mutex);
    return flush_span(window, targets);
}

static int lock(int type, int target, int assertion, ompi_win_t *win)
{
    lb_osc_command_kind kind =
        type == MPI_LOCK_EXCLUSIVE ? LB_OSC_LOCK_EXCLUSIVE : LB_OSC_LOCK_SHARED;
    return lock_span(lb_window_of(win), one(target), kind, assertion);
}

static int lock_all(int assertion, ompi_win_t *win)
{
    return lock_span(lb_window_of(win), all(win), LB_OSC_LOCK_SHARED, assertion);
}

static int unlock(int target, ompi_win_t *win)
{
    return unlock_span(lb_window_of(win), one(target));
}

static int unlock_all(ompi_win_t *win)
{
    return unlock_span(lb_window_of(win), all(win));
}

static bool is_rank(int target, ompi_win_t *win)
{
    return target >= 0 && target < lb_window_of(win)->ranks;
}

static int flush(int target, ompi_win_t *win)
{
    return is_rank(target, win) ? flush_span(lb_window_of(win), one(target)) : MPI_ERR_RANK;
}

static int flush_all(ompi_win_t *win)
{
    return flush_span(lb_window_of(win), all(win));
}

static int flush_local(int target, ompi_win_t *win)
{
    return is_rank(target, win) ? await_replies(lb_window_of(win), one(target)) : MPI_ERR_RANK;
}

static int flush_local_all(ompi_win_t *win)
{
    return await_replies(lb_window_of(win), all(win));
}

static int sync_memory(ompi_win_t *win)
{
    return await_replies(lb_window_of(win), (span){0, 0});
}

static int fence(int assertion, ompi_win_t *win)
{
    lb_window *window = lb_window_of(win);
    flush_all(win);
    window->fenced = !(assertion & MPI_MODE_NOSUCCEED);
    return window->comm->c_coll->coll_barrier(window->comm,
                                              window->comm->c_coll->coll_barrier_module);
}

static int rank_in(const lb_window *window, ompi_group_t *group, int member)
{
    int rank = MPI_UNDEFINED;
    ompi_group_translate_ranks(group, 1, &member, window->comm->c_local_group, &rank);
    return rank;
}

static bool is_part_of(const lb_window *window, ompi_group_t *group)
{
    for (int member = 0; member < ompi_group_size(group); member++)
        if (rank_in(window, group, member) == MPI_UNDEFINED)
            return false;
    return true;
}

static int post(ompi_group_t *group, int assertion, ompi_win_t *win)
{
    lb_window *window = lb_window_of(win);
    if (window->posted || !is_part_of(window, group))
        return OMPI_ERR_RMA_SYNC;
    window->posted = true;
    pthread_mutex_lock(&lb_osc_mutex);
    window->completions_due += (size_t)ompi_group_size(group);
    if (!(assertion & MPI_MODE_NOCHECK))
        for (int member = 0; member < ompi_group_size(group); member++)
            lb_window_send(window, rank_in(window, group, member), LB_TAG_POST, NULL, 0);
    pthread_mutex_unlock(&lb_osc_mutex);
    return OMPI_SUCCESS;
}

static int start(ompi_group_t *group, int assertion, ompi_win_t *win)
{
    lb_window *window = lb_window_of(win);
    if (window->started || !is_part_of(window, group))
        return OMPI_ERR_RMA_SYNC;
    window->started = true;
    pthread_mutex_lock(&lb_osc_mutex);
    for (int member = 0; member < ompi_group_size(group); member++) {
        int target = rank_in(window, group, member);
        window->peers[target].started = true;
        if (!(assertion & MPI_MODE_NOCHECK))
            lb_window_expect_post(window, target);
    }
    pthread_mutex_unlock(&lb_osc_mutex);
    return await_replies(window, all(win));
}

/* The epoch's end follows its commands to each target, and needs no reply. The origin stays until
 * they have left, or a long one would hold up the target until the origin's next call. */
static int complete(ompi_win_t *win)
{
    lb_window *window = lb_window_of(win);
    if (!window->started)
        return OMPI_ERR_RMA_SYNC;
    window->started = false;
    pthread_mutex_lock(&lb_osc_mutex);
    for (int target = 0; target < window->ranks; target++) {
        if (window->peers[target].started)
            send_sync(window, target, LB_OSC_COMPLETE);
        window->peers[target].started = false;
    }
    pthread_mutex_unlock(&lb_osc_mutex);
    for (int target = 0; target < window->ranks; target++)
        lb_window_wait(&window->peers[target].unsent_commands, 0);
    return await_replies(window, all(win));
}

static int test(ompi_win_t *win, int *over)
{
    lb_window *window = lb_window_of(win);
    if (!window->posted)
        return OMPI_ERR_RMA_SYNC;
    sync_memory(win);
    *over = window->completions_due == 0;
    window->posted = !*over;
    return OMPI_SUCCESS;
}

static int wait_for_origins(ompi_win_t *win)
{
    lb_window_wait(&lb_window_of(win)->completions_due, 0);
    return test(win, &(int){0});
}

void lb_window_add_epochs(ompi_osc_base_module_t *module)
{
    module->osc_fence = fence;
    module->osc_start = start;
    module->osc_complete = complete;
    module->osc_post = post;
    module->osc_wait = wait_for_origins;
    module->osc_test = test;
    module->osc_lock = lock;
    module->osc_unlock = unlock;
    module->osc_lock_all = lock_all;
    module->osc_unlock_all = unlock_all;
    module->osc_sync = sync_memory;
    module->osc_flush = flush;
    module->osc_flush_all = flush_all;
    module->osc_flush_local = flush_local;
    module->osc_flush_local_all = flush_local_all;
}
