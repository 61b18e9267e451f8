/* Times a rank from MPI_Init, or its first session, to MPI_Finalize or the end of its last. */
#include <stdlib.h>

#include "common/abi/job_log.h"
#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "common/text.h"
#include "mpi-plugin/mpich/job.h"
#include "mpi-plugin/mpich/progress.h"
#include "mpi-plugin/rank/profile.h"
#include "mpi-plugin/rank/sent_bytes.h"
#include "mpi-plugin/rank/setup.h"
#include "mpi-plugin/rank/times.h"

/* Of MPICH's ABI, in which a handle is an int. */
#define MAX_LIBRARY_VERSION 8192
#define THREAD_MULTIPLE 3

int PMPI_Get_library_version(char *version, int *length);
int PMPI_Query_thread(int *provided);

static _Atomic unsigned open_count; /* of the world and the sessions */

static lb_text name_and_version(void)
{
    char description[MAX_LIBRARY_VERSION] = "";
    char name[32] = "MPICH";
    char version[32] = "";
    LB_ORIGINAL(PMPI_Get_library_version)(description, &(int){0});
    sscanf(description, "%31s Version: %31s", name, version);
    return lb_sprintf("%s %s", name, version);
}

static void before_beginning(void)
{
    if (lb_job.ranks)
        return;
    lb_job_join();
    lb_virtual_time()->expect_launch_spins(); /* at the barriers between a host's ranks */
}

/* The barrier lets all ranks start at one instant, as under Open MPI. */
static int after_beginning(int result, bool is_session)
{
    if (result != 0)
        return result;
    int level = THREAD_MULTIPLE;
    if (!is_session)
        LB_ORIGINAL(PMPI_Query_thread)(&level);
    if (level == THREAD_MULTIPLE || getenv("MPIR_CVAR_ASYNC_PROGRESS"))
        lb_progress_expect_locks();
    if (open_count++ > 0)
        return result;
    lb_sent_bytes_begin(lb_job.ranks);
    lb_profile_begin(lb_job.rank, lb_job.ranks);
    lb_job_barrier(NULL);
    lb_rank_times_begin(lb_job.id, lb_job.rank, name_and_version().text);
    return result;
}

/* No MCA parameter has an effect here. */
static json_t *unused_parameter(const char *name)
{
    return json_pack("{so? sb}", "value", json_string(getenv(lb_sprintf("OMPI_MCA_%s", name).text)),
                     "loaded", false);
}

static void before_ending(void)
{
    if (!open_count || --open_count > 0)
        return;
    json_t *facts = lb_rank_times_end();
    json_object_set_new(facts, "sent_to", lb_sent_bytes_to_json());
    lb_job_log_record(lb_job.id, lb_job.rank, facts);
    lb_rank_setup_record(lb_job.id, lb_job.rank,
                         &(lb_setup_source){unused_parameter, json_array, json_object});
    lb_profile_end();
}

/* A profiling library that the program is linked with comes after this one, and calls the PMPI name
 * from within the MPI name. Only the outer call counts. */
static _Thread_local unsigned depth;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BEGINS(symbol, parameters, arguments, is_session)                                          \
    LB_WRAPPER int symbol parameters;                                                              \
    int symbol parameters                                                                          \
    {                                                                                              \
        before_beginning();                                                                        \
        depth++;                                                                                   \
        int result = LB_ORIGINAL(symbol) arguments;                                                \
        return --depth ? result : after_beginning(result, is_session);                             \
    }
#define ENDS(symbol, parameters, arguments)                                                        \
    LB_WRAPPER int symbol parameters;                                                              \
    int symbol parameters                                                                          \
    {                                                                                              \
        if (!depth++)                                                                              \
            before_ending();                                                                       \
        int result = LB_ORIGINAL(symbol) arguments;                                                \
        depth--;                                                                                   \
        return result;                                                                             \
    }
#define BOTH(WRAP, name, ...) WRAP(MPI_##name, __VA_ARGS__) WRAP(PMPI_##name, __VA_ARGS__)
// clang-format off
BOTH(BEGINS, Init, (int *argc, char ***argv), (argc, argv), false)
BOTH(BEGINS, Init_thread, (int *argc, char ***argv, int required, int *provided),
     (argc, argv, required, provided), false)
BOTH(BEGINS, Session_init, (int info, int handler, int *session), (info, handler, session), true)
BOTH(ENDS, Finalize, (void), ())
BOTH(ENDS, Session_finalize, (int *session), (session))
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
