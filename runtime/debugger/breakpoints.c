/* Breakpoints for some ranks, and with conditions. GDB stops every rank at each, and we decide: it
 * would read a condition in one inferior's symbols, and quietly drop the breakpoint in the others.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "runtime/debugger/session.h"
#include "runtime/gang/ranges.h"

#define IF " if "

static char *describe(const json_t *made, const json_t *first, const char *place)
{
    if (json_object_get(made, "pending"))
        return lb_format("at %s, which nothing that is loaded so far has", place);
    if (!json_object_get(first, "line"))
        return lb_format("at %s", place);
    return lb_format("at %s:%s", basename(lb_json_text(first, "file")),
                     lb_json_text(first, "line"));
}

const lb_breakpoint *lb_breakpoint_add(lb_session *session, const bool *set, const char *text,
                                       lb_error *error)
{
    const char *condition = strstr(text, IF);
    char *place =
        lb_format("%.*s", (int)(condition ? (size_t)(condition - text) : strlen(text)), text);
    json_t *reply = lb_gdb_call(&session->gdb, error, place, "-break-insert -f --");
    const json_t *made = json_object_get(reply, "bkpt");
    const json_t *first = json_array_get(json_object_get(made, "locations"), 0);
    lb_breakpoint *fresh = reply ? lb_malloc(sizeof *fresh + session->size) : NULL;
    if (fresh) {
        *fresh = (lb_breakpoint){.number = lb_mi_number(made, "number"),
                                 .place = describe(made, first ? first : made, place),
                                 .condition = condition ? lb_strdup(condition + strlen(IF)) : NULL};
        memcpy(fresh->ranks, set, session->size);
        TAILQ_INSERT_TAIL(&session->breakpoints, fresh, next);
    }
    json_decref(reply);
    free(place);
    return fresh;
}

void lb_breakpoint_print(const lb_session *session, const lb_breakpoint *one)
{
    char *set = lb_ranges_text(one->ranks, session->size);
    printf("[%s] breakpoint %ld %s%s%s\n", set, one->number, one->place, one->condition ? IF : "",
           one->condition ? one->condition : "");
    free(set);
}

bool lb_breakpoint_remove(lb_session *session, long number)
{
    bool any = false;
    for (lb_breakpoint *one = TAILQ_FIRST(&session->breakpoints), *next = NULL; one; one = next) {
        next = TAILQ_NEXT(one, next);
        if (number && one->number != number)
            continue;
        lb_gdb_done(
            lb_gdb_call(&session->gdb, &(lb_error){0}, NULL, "-break-delete %ld", one->number));
        TAILQ_REMOVE(&session->breakpoints, one, next);
        free(one->place);
        free(one->condition);
        free(one);
        any = true;
    }
    return any;
}

static bool is_false(const char *value)
{
    return (isdigit((unsigned char)*value) && strtod(value, NULL) == 0) ||
           strcasecmp(value + (*value == '.'), *value == '.' ? "false." : "false") == 0;
}

static bool applies(lb_session *session, const lb_breakpoint *one, lb_thread thread, char *why,
                    size_t size)
{
    snprintf(why, size, "at breakpoint %ld", one->number);
    if (!one->ranks[thread.rank] || !one->condition)
        return one->ranks[thread.rank];
    lb_error error;
    json_t *reply = lb_gdb_call(&session->gdb, &error, one->condition,
                                "-data-evaluate-expression --thread %ld --frame 0", thread.number);
    bool holds = !reply || !is_false(lb_json_text(reply, "value"));
    if (!reply)
        snprintf(why, size, "at breakpoint %ld, whose condition fails (%.120s),", one->number,
                 error.text);
    json_decref(reply);
    return holds;
}

/* GDB names only one of those that share a place. */
bool lb_breakpoint_stops(lb_session *session, lb_thread thread, char *why, size_t size)
{
    const lb_breakpoint *named = NULL;
    const lb_breakpoint *one = NULL;
    TAILQ_FOREACH (named, &session->breakpoints, next)
        if (named->number == thread.hit)
            break;
    TAILQ_FOREACH (one, &session->breakpoints, next)
        if (named && strcmp(one->place, named->place) == 0 &&
            applies(session, one, thread, why, size))
            return true;
    return false;
}
