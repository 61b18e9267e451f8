#include "debugger/breakpoints.h"

#include <inttypes.h>
#include <string.h>

#include "common/memory.h"
#include "debugger/attach.h"
#include "debugger/clock_code.h"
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
    lb_clock_code clock = lb_clock_code_of(session->ranks[rank].process);
    if (!made->locations && !lb_is_clock_code(clock, &made->at))
        return &made->at;
    const lb_mi_location *first = NULL;
    for (size_t i = 0; made->locations && i < made->location_count && !first; i++)
        if (!lb_is_clock_code(clock, &made->locations[i]))
            first = &made->locations[i];
    for (size_t i = 0; first && i < made->location_count; i++)
        if (lb_is_clock_code(clock, &made->locations[i]))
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

const lb_breakpoint *lb_breakpoint_add(lb_debugger *session, const bool *set, const char *text,
                                       lb_error *error)
{
    if (!lb_debugger_split(session, error))
        return NULL;
    lb_breakpoint *fresh = lb_calloc(1, sizeof *fresh + session->size * sizeof *fresh->in_gdb);
    fresh->number = ++session->last_breakpoint;
    TAILQ_INSERT_TAIL(&session->breakpoints, fresh, next);
    for (size_t rank = 0; rank < session->size; rank++) {
        if (set[rank] && session->ranks[rank].process &&
            !insert(session, fresh, set, rank, text, error)) {
            lb_breakpoint_remove(session, session->last_breakpoint--);
            return NULL;
        }
    }
    return fresh;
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
        free(one);
        any = true;
    }
    return any;
}
