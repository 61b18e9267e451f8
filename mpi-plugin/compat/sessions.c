#include "mpi-plugin/compat/compat.h"

#include "mpi-plugin/compat/sessions.h"

#include "ompi/runtime/mpiruntime.h"

#if OMPI_MAJOR_VERSION == 4

void lb_sessions_watch(lb_session_watcher watcher)
{
    (void)watcher;
}

bool lb_sessions_outlive_finalize(void)
{
    return false;
}

bool lb_sessions_are_ending(void)
{
    return ompi_mpi_state >= OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT;
}

void lb_sessions_await_all(void)
{
}

pid_t lb_sessions_early_thread(void)
{
    return 0;
}

#else

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ompi/instance/instance.h"
#include "opal/runtime/opal_progress.h"

#define BARRIER_PAUSE 100 /* microseconds, as in Open MPI's own */

static lb_session_watcher told;
static _Atomic size_t open_count;
static _Atomic bool is_ending;
static opal_construct_t construct_before;
static opal_destruct_t destruct_before;

/* Open MPI constructs a session once it has started. MPI_Init has more to do after that. */
static void construct(opal_object_t *session)
{
    construct_before(session);
    if (session == (opal_object_t *)&ompi_mpi_instance_null)
        return;
    open_count++;
    if (told.opened && ompi_mpi_state != OMPI_MPI_STATE_INIT_STARTED)
        told.opened();
}

/* For a BTL that needs all ranks at once, as ours does, Open MPI makes MPI_COMM_WORLD and
 * MPI_COMM_SELF even without MPI_Init. It never tells ob1 of them, and crashes as it removes them.
 */
static void spare_if_unused(ompi_communicator_t *comm)
{
    if (!comm->c_pml_comm)
        comm->c_flags &= ~(uint32_t)OMPI_COMM_PML_ADDED;
}

static void destruct(opal_object_t *session)
{
    bool is_last = session != (opal_object_t *)&ompi_mpi_instance_null && --open_count == 0;
    destruct_before(session);
    if (!is_last)
        return;
    is_ending = true;
    spare_if_unused(MPI_COMM_WORLD);
    spare_if_unused(MPI_COMM_SELF);
    if (told.last_closing)
        told.last_closing();
    told = (lb_session_watcher){0};
}

/* The class keeps our functions for good, so the plugins are linked never to be unloaded. Marking
 * it as new makes Open MPI gather its constructors again. */
void lb_sessions_watch(lb_session_watcher watcher)
{
    told = watcher;
    is_ending = false;
    open_count = 0;
    if (construct_before)
        return;
    opal_class_t *class = ((opal_object_t *)&ompi_mpi_instance_null)->obj_class;
    construct_before = class->cls_construct;
    destruct_before = class->cls_destruct;
    class->cls_construct = construct;
    class->cls_destruct = destruct;
    class->cls_initialized = 0;
}

bool lb_sessions_outlive_finalize(void)
{
    return open_count > 1;
}

bool lb_sessions_are_ending(void)
{
    return is_ending || ompi_mpi_state == OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT;
}

static void leave_barrier(pmix_status_t status, void *waits)
{
    (void)status;
    *(_Atomic bool *)waits = false;
}

void lb_sessions_await_all(void)
{
    _Atomic bool waits = true;
    if (opal_process_info.is_singleton ||
        PMIx_Fence_nb(NULL, 0, NULL, 0, leave_barrier, (void *)&waits) != PMIX_SUCCESS)
        return;
    while (waits) {
        opal_progress();
        usleep(BARRIER_PAUSE);
    }
}

typedef struct {
    pid_t thread;
    sem_t has_answered;
} question;

static void answer(pmix_status_t status, void *context)
{
    (void)status;
    question *asked = context;
    asked->thread = (pid_t)syscall(SYS_gettid);
    sem_post(&asked->has_answered);
}

/* It is PMIx's, which runs all callbacks. To remove a handler that does not exist changes nothing.
 */
pid_t lb_sessions_early_thread(void)
{
    question asked = {0};
    sem_init(&asked.has_answered, 0, 0);
    if (PMIx_Deregister_event_handler(SIZE_MAX, answer, &asked) == PMIX_SUCCESS)
        while (sem_wait(&asked.has_answered) < 0)
            continue;
    sem_destroy(&asked.has_answered);
    return asked.thread;
}

#endif
