#include "ompi_config.h"

#include "mpi-plugin/hook/fatal_errors.h"

#include "ompi/errhandler/errcode.h"
#include "ompi/errhandler/errhandler.h"

#include "scheduler/rank/call.h"
#include "scheduler/rank/mpi_error.h"

static lb_request_page *page;
static ompi_errhandler_t original;

OMPI_DECLSPEC lb_mpi_error lb_last_mpi_error;
OMPI_DECLSPEC void lb_hold_on_mpi_error(void);

__attribute__((noinline)) void lb_hold_on_mpi_error(void)
{
    lb_call_daemon(page, LB_SERVICE_MPI_ERROR, 0, NULL);
    __asm__ volatile(""); /* A tail call would leave no frame for the debugger to find. */
}

/* Open MPI passes the name of the call that has failed. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define HANDLER(name, Handle, member)                                                              \
    static void name(Handle *object, int *code, ...)                                               \
    {                                                                                              \
        va_list more;                                                                              \
        va_start(more, code);                                                                      \
        const char *call = va_arg(more, const char *);                                             \
        va_end(more);                                                                              \
        lb_last_mpi_error.code = *code;                                                            \
        snprintf(lb_last_mpi_error.text, sizeof lb_last_mpi_error.text, "%s",                      \
                 ompi_mpi_errnum_get_string(*code));                                               \
        lb_hold_on_mpi_error();                                                                    \
        original.member(object, code, call, NULL);                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

HANDLER(lambdabed_on_comm_error, MPI_Comm, eh_comm_fn)
HANDLER(lambdabed_on_file_error, MPI_File, eh_file_fn)
HANDLER(lambdabed_on_window_error, MPI_Win, eh_win_fn)

void lb_fatal_errors_begin(lb_request_page *own_page)
{
    ompi_errhandler_t *fatal = &ompi_mpi_errors_are_fatal.eh;
    page = own_page;
    original = *fatal;
    fatal->eh_comm_fn = lambdabed_on_comm_error;
    fatal->eh_file_fn = lambdabed_on_file_error;
    fatal->eh_win_fn = lambdabed_on_window_error;
}

void lb_fatal_errors_end(void)
{
    ompi_errhandler_t *fatal = &ompi_mpi_errors_are_fatal.eh;
    fatal->eh_comm_fn = original.eh_comm_fn;
    fatal->eh_file_fn = original.eh_file_fn;
    fatal->eh_win_fn = original.eh_win_fn;
}
