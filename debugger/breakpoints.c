#include "debugger/breakpoints.h"

#include <inttypes.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "debugger/attach.h"
#include "debugger/code_range.h"
#include "debugger/stack.h"
#include "scheduler/ranges.h"

#define IF " if "

/* The clock library has functions of many common names, and one for each of MPI's. This keeps a new
 * breakpoint from stopping there, and returns the first of its other locations, or NULL. */
static const lb_mi_location *exclude_clock(lb_debugger *session, size_t rank,
                                           const lb_mi_breakpoint *made)
{
    if (!made || made->pending)
        return NULL;
    lb_gdb *gdb = lb_gdb_of(session, rank);
    lb_code_range clock = lb_clock_code_of(session->ranks[rank].process);
    if (!made->locations && !lb_code_contains(clock, &made->at))
        return &made->at;
    const lb_mi_location *first = NULL;
    for (size_t i = 0; made->locations && i < made->location_count && !first; i++)
        if (!lb_code_contains(clock, &made->locations[i]))
            first = &made->locations[i];
    for (size_t i = 0; first && i < made->location_count; i++)
        if (lb_code_contains(clock, &made->locations[i]))
            lb_gdb_done(lb_gdb_call(gdb, &(lb_error){0}, NULL, "-break-disable %s.%zu",
                                    made->number, i + 1));
    if (first)
        return first;
    /* If its only location were disabled, GDB would also disable a function of the same name in a
     * library that is loaded later. So a condition on the address is used instead. */
    char *condition =
        lb_format("(unsigned long)$pc - %" PRIu64 " >= %" PRIu64 " && (%s)", clock.first,
                  clock.end - clock.first, made->condition ? made->condition : "1");
    lb_gdb_done(lb_gdb_call(gdb, &(lb_error){0}, condition, "-break-condition %s", made->number));
    free(condition);
    return NULL;
}

static char *place_of(const lb_mi_location *first, const char *typed)
{
    if (!first)
        return lb_format("%s, which nothing that is loaded so far has", typed);
    if (!first->file || !first->line)
        return lb_strdup(typed);
    return lb_format("%s:%s", basename(first->file), first->line);
}

static bool insert(lb_debugger *session, lb_breakpoint *fresh, const bool *set, size_t rank,
                   const char *text, lb_error *error)
{
    const char *condition = strstr(text, IF);
    char *typed =
        lb_format("%.*s", (int)(condition ? (size_t)(condition - text) : strlen(text)), text);
    char *quoted = lb_mi_quote(condition ? condition + strlen(IF) : "");
    lb_mi_record *reply =
        lb_gdb_call(lb_gdb_of(session, rank), error, typed, "-break-insert -f %s%s --",
                    condition ? "-c " : "", condition ? quoted : "");
    const lb_mi_breakpoint *made = reply ? reply->breakpoint : NULL;
    fresh->in_gdb[rank] = made ? lb_mi_number(made->number) : 0;
    const lb_mi_location *first = exclude_clock(session, rank, made);
    if (!fresh->description) {
        char *ranks = lb_ranges_text(set, session->size);
        char *place = place_of(first, typed);
        fresh->description = lb_format("[%s] breakpoint %ld at %s%s", ranks, fresh->number, place,
                                       condition ? condition : "");
        free(ranks);
        free(place);
    }
    free(typed);
    free(quoted);
    return lb_gdb_done(reply);
}

static void set_always_inserted(lb_gdb *gdb, const char *setting)
{
    lb_gdb_done(
        lb_gdb_call(gdb, &(lb_error){0}, NULL, "-gdb-set breakpoint always-inserted %s", setting));
}

/* For what the processor cannot watch, GDB would step through every instruction, and miss what
 * other threads write. It finds that the processor's registers are used up only when it inserts a
 * watchpoint, so it is made to do that at once, and not when the rank resumes. */
static bool insert_watchpoint(lb_debugger *session, lb_breakpoint *fresh, const bool *set,
                              size_t rank, const char *text, lb_error *error)
{
    if (!fresh->description) {
        const char *condition = strstr(text, IF);
        char *ranks = lb_ranges_text(set, session->size);
        fresh->description = lb_format("[%s] watchpoint %ld on %s", ranks, fresh->number, text);
        fresh->watched =
            lb_format("%.*s", (int)(condition ? (size_t)(condition - text) : strlen(text)), text);
        free(ranks);
    }
    lb_gdb *gdb = lb_gdb_of(session, rank);
    char *command = lb_format("watch %s", text);
    set_always_inserted(gdb, "on");
    bool done = lb_gdb_done(
        lb_call_in_scope(session, rank, "-interpreter-exec", "console", command, error));
    const char *said = gdb->console ? gdb->console : "";
    const char *number = strstr(said, "atchpoint ");
    bool is_in_hardware = strstr(said, "Hardware watchpoint ");
    fresh->in_gdb[rank] = lb_mi_number(number ? strchr(number, ' ') : NULL);
    set_always_inserted(gdb, "off");
    free(command);
    if (fresh->in_gdb[rank] && !(done && is_in_hardware))
        return lb_bad_input(error,
                            "the processor cannot watch %s in rank %zu: it watches at most four "
                            "aligned words of memory, and no register; watch less, delete a "
                            "watchpoint, or compile with -O0",
                            LB_SHOWN(fresh->watched), rank);
    return done;
}

static const lb_breakpoint *add(lb_debugger *session, const bool *set, const char *text,
                                __typeof__(insert) *insert_in_rank, lb_error *error)
{
    if (!lb_debugger_split(session, error))
        return NULL;
    lb_breakpoint *fresh = lb_calloc(1, sizeof *fresh + session->size * sizeof *fresh->in_gdb);
    fresh->number = ++session->last_breakpoint;
    TAILQ_INSERT_TAIL(&session->breakpoints, fresh, next);
    for (size_t rank = 0; rank < session->size; rank++) {
        if (set[rank] && session->ranks[rank].process &&
            !insert_in_rank(session, fresh, set, rank, text, error)) {
            lb_breakpoint_remove(session, session->last_breakpoint--);
            return NULL;
        }
    }
    return fresh;
}

const lb_breakpoint *lb_breakpoint_add(lb_debugger *session, const bool *set, const char *text,
                                       lb_error *error)
{
    return add(session, set, text, insert, error);
}

const lb_breakpoint *lb_watchpoint_add(lb_debugger *session, const bool *set, const char *text,
                                       lb_error *error)
{
    return add(session, set, text, insert_watchpoint, error);
}

void lb_breakpoints_print(const lb_debugger *session)
{
    const lb_breakpoint *one = NULL;
    TAILQ_FOREACH (one, &session->breakpoints, next) {
        size_t rank = 0;
        while (rank < session->size && !one->in_gdb[rank])
            rank++;
        if (rank < session->size)
            puts(one->description);
    }
}

bool lb_breakpoint_remove(lb_debugger *session, long number)
{
    bool any = false;
    for (lb_breakpoint *one = TAILQ_FIRST(&session->breakpoints), *next = NULL; one; one = next) {
        next = TAILQ_NEXT(one, next);
        if (number && one->number != number)
            continue;
        for (size_t rank = 0; rank < session->size; rank++)
            if (one->in_gdb[rank])
                lb_gdb_done(lb_gdb_call(lb_gdb_of(session, rank), &(lb_error){0}, NULL,
                                        "-break-delete %ld", one->in_gdb[rank]));
        TAILQ_REMOVE(&session->breakpoints, one, next);
        free(one->description);
        free(one->watched);
        free(one);
        any = true;
    }
    return any;
}
