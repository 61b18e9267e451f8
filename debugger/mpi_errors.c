#include "debugger/mpi_errors.h"

#include <string.h>

#include "common/printable.h"
#include "debugger/rank_memory.h"
#include "debugger/stack.h"
#include "scheduler/rank/mpi_error.h"

void lb_catch_mpi_errors(lb_debugger *session, size_t rank)
{
    if (session->ranks[rank].error_breakpoint)
        return;
    lb_mi_record *reply = lb_gdb_call(lb_gdb_of(session, rank), &(lb_error){0}, NULL,
                                      "-break-insert -f --qualified " LB_MPI_ERROR_FUNCTION);
    if (reply && reply->breakpoint)
        session->ranks[rank].error_breakpoint = lb_mi_number(reply->breakpoint->number);
    lb_mi_free(reply);
}

static bool read_error(lb_debugger *session, size_t rank, lb_mpi_error *error)
{
    const lb_debuggee *debuggee = &session->ranks[rank];
    lb_stack stack = lb_stack_of(session, rank, debuggee->thread);
    bool has_failed = stack.is_at_mpi_error;
    lb_stack_clear(&stack);
    return has_failed && lb_memory_read(debuggee->process,
                                        lb_gdb_address_of(lb_gdb_of(session, rank),
                                                          debuggee->thread, LB_MPI_ERROR_VARIABLE),
                                        error, sizeof *error);
}

void lb_note_mpi_errors(lb_debugger *session)
{
    for (size_t rank = session->size; rank-- > 0;) {
        lb_debuggee *debuggee = &session->ranks[rank];
        lb_mpi_error error;
        if (!debuggee->process || !read_error(session, rank, &error))
            continue;
        error.text[sizeof error.text - 1] = '\0';
        char *meaning = lb_printable(error.text, (char[160]){0}, 160);
        const char *name = strsep(&meaning, ":");
        if (meaning)
            snprintf(debuggee->why, sizeof debuggee->why, "got %s (%s)", name,
                     meaning + strspn(meaning, " "));
        else
            snprintf(debuggee->why, sizeof debuggee->why, "got the MPI error %d (%s)", error.code,
                     name);
        session->exit_status = error.code & 255 ? error.code & 255 : 1;
    }
}
