/* A breakpoint has one number for the user, and one in the GDB of each rank that it is for. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "debugger/session.h"
#include "scheduler/ranges.h"

#define IF " if "

/* The clock library has functions of many common names, and one for each of MPI's. Returns the
 * first of the breakpoint's other locations, or NULL. */
static const json_t *spare_clock(lb_debugger *session, size_t rank, const json_t *made)
{
    lb_gdb *gdb = lb_gdb_of(session, rank);
    lb_clock_code clock = lb_clock_code_of(session->ranks[rank].process);
    long number = lb_mi_number(made, "number");
    const json_t *locations = json_object_get(made, "locations");
    const json_t *first = NULL;
    if (!made || json_object_get(made, "pending"))
        return NULL;
    if (!locations && !lb_is_clock_code(clock, made))
        return made;
    size_t index = 0;
    const json_t *location = NULL;
    json_array_foreach (locations, index, location)
        first = first || lb_is_clock_code(clock, location) ? first : location;
    json_array_foreach (locations, index, location)
        if (first && lb_is_clock_code(clock, location))
            lb_gdb_done(lb_gdb_call(gdb, &(lb_error){0}, NULL, "-break-disable %ld.%zu", number,
                                    index + 1));
    if (!first) { /* GDB would disable a namesake too, in a library that is loaded later. */
        const char *own = lb_json_text(made, "cond");
        char *condition = lb_format("(unsigned long)$pc - %" PRIu64 " >= %" PRIu64 " && (%s)",
                                    clock.first, clock.end - clock.first, *own ? own : "1");
        lb_gdb_done(lb_gdb_call(gdb, &(lb_error){0}, condition, "-break-condition %ld", number));
        free(condition);
    }
    return first;
}

static char *place_of(const json_t *first, const char *typed)
{
    if (!first)
        return lb_format("%s, which nothing that is loaded so far has", typed);
    if (!json_object_get(first, "line"))
        return lb_strdup(typed);
    return lb_format("%s:%s", basename(lb_json_text(first, "file")), lb_json_text(first, "line"));
}

static bool insert(lb_debugger *session, lb_breakpoint *fresh, const bool *set, size_t rank,
                   const char *text, lb_error *error)
{
    const char *condition = strstr(text, IF);
    char *typed =
        lb_format("%.*s", (int)(condition ? (size_t)(condition - text) : strlen(text)), text);
    char *quoted = lb_mi_quote(condition ? condition + strlen(IF) : "");
    json_t *reply = lb_gdb_call(lb_gdb_of(session, rank), error, typed, "-break-insert -f %s%s --",
                                condition ? "-c " : "", condition ? quoted : "");
    const json_t *made = json_object_get(reply, "bkpt");
    fresh->in_gdb[rank] = lb_mi_number(made, "number");
    const json_t *first = spare_clock(session, rank, made);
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
