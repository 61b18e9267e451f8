#include "debugger/commands.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/suggest.h"
#include "common/units.h"
#include "debugger/breakpoints.h"
#include "debugger/control.h"
#include "debugger/inspect.h"
#include "debugger/scheduler_link.h"
#include "scheduler/ranges.h"

#define MAX_PATIENCE (LB_SECOND * 3600 * 24)

typedef struct {
    lb_debugger *session;
    const bool *set;
    const char *name;      /* in full */
    const char *line;      /* from the name as it was typed */
    const char *arguments; /* after that */
    lb_error *error;
} invocation;

static bool on_break(const invocation *typed)
{
    const lb_breakpoint *one = NULL;
    if (!*typed->arguments) {
        lb_breakpoints_print(typed->session);
        return true;
    }
    if ((one = lb_breakpoint_add(typed->session, typed->set, typed->arguments, typed->error)))
        puts(one->description);
    return one;
}

static bool on_watch(const invocation *typed)
{
    const lb_breakpoint *one =
        lb_watchpoint_add(typed->session, typed->set, typed->arguments, typed->error);
    if (one)
        puts(one->description);
    return one;
}

static bool on_delete(const invocation *typed)
{
    uint32_t number = 0;
    if (*typed->arguments && !lb_parse_count(typed->arguments, 1, INT32_MAX, &number, typed->error))
        return false;
    return lb_breakpoint_remove(typed->session, number) || !number ||
           lb_bad_input(typed->error, "there is no such breakpoint; `break` alone lists them");
}

static bool on_resume(const invocation *typed)
{
    for (size_t rank = 0; rank < typed->session->size; rank++)
        if (typed->set[rank] && typed->session->ranks[rank].at_start &&
            strcmp(typed->name, "continue") != 0)
            return lb_bad_input(typed->error, "rank %zu has not reached main; `start` runs to it",
                                rank);
    return lb_debugger_resume(typed->session, typed->set, typed->name, typed->error);
}

static bool on_start(const invocation *typed)
{
    size_t first = 0;
    while (!typed->session->ranks[first].process)
        first++;
    bool fortran = lb_gdb_done(lb_gdb_call(lb_gdb_of(typed->session, first), typed->error,
                                           "&MAIN__", "-data-evaluate-expression"));
    const lb_breakpoint *one =
        lb_breakpoint_add(typed->session, typed->set, fortran ? "MAIN__" : "main", typed->error);
    bool ran = one && lb_debugger_resume(typed->session, typed->set, "continue", typed->error);
    if (one)
        lb_breakpoint_remove(typed->session, one->number);
    return ran;
}

static bool on_stacks(const invocation *typed)
{
    bool threads = strcmp(typed->arguments, "threads") == 0;
    bool whole = strcmp(typed->arguments, "full") == 0;
    if (*typed->arguments && !threads && !whole)
        return lb_bad_input(typed->error, "stacks takes `full`, `threads` or nothing");
    lb_print_stacks(typed->session, typed->set, whole, threads);
    return true;
}

static bool on_move(const invocation *typed)
{
    uint32_t count = 1;
    if (*typed->arguments && !lb_parse_count(typed->arguments, 0, INT32_MAX, &count, typed->error))
        return false;
    return lb_select_frames(typed->session, typed->set,
                            strcmp(typed->name, "up") == 0 ? count : -(long)count, typed->error);
}

static bool on_frame(const invocation *typed)
{
    return lb_select_frames(typed->session, typed->set, 0, typed->error);
}

static bool on_print(const invocation *typed)
{
    return lb_print_value(typed->session, typed->set, typed->arguments, typed->error);
}

static bool on_gdb(const invocation *typed)
{
    return lb_print_command(typed->session, typed->set, typed->line, typed->error);
}

static bool on_focus(const invocation *typed)
{
    bool *set = lb_calloc(typed->session->size, sizeof *set);
    bool parsed = lb_ranges_parse(typed->arguments, set, typed->session->size, typed->error);
    if (parsed)
        memcpy(typed->session->focus, set, typed->session->size);
    free(set);
    return parsed;
}

static bool on_ranks(const invocation *typed)
{
    lb_print_stops(typed->session, typed->set);
    return true;
}

static bool on_patience(const invocation *typed)
{
    lb_time patience = 0;
    if (!lb_parse_duration(typed->arguments, &patience, typed->error))
        return false;
    if (patience > MAX_PATIENCE)
        return lb_bad_input(typed->error, "the patience is 24 h at most");
    typed->session->patience = patience;
    return true;
}

static bool on_leave(const invocation *typed)
{
    lb_debugger *session = typed->session;
    if (strcmp(typed->name, "detach") == 0)
        session->is_own = false;
    if (strcmp(typed->name, "kill") == 0 && !session->is_own)
        lb_debugger_tell(session, LB_GANG_MESSAGE(LB_GANG_CANCEL, session->job));
    session->is_over = true;
    return true;
}

static bool on_help(const invocation *typed);

static const struct {
    const char *name, *aliases; /* a pattern for its other names */
    const char *arguments;      /* needed, unless they are in brackets */
    bool (*execute)(const invocation *typed);
    const char *help;
} commands[] = {
    {"break", "b", "[PLACE [if CONDITION]]", on_break,
     "stop at a function or FILE:LINE; or list those"},
    {"watch", "", "EXPRESSION [if COND]", on_watch, "stop when its value changes"},
    {"delete", "d", "[NUMBER]", on_delete, "remove a breakpoint or watchpoint, or all"},
    {"start", "", "", on_start, "run to main"},
    {"continue", "@(c|cont|run|r)", "", on_resume, "run until the ranks stop"},
    {"next", "n", "", on_resume, "run to the next line"},
    {"step", "s", "", on_resume, "the same, but into calls"},
    {"finish", "", "", on_resume, "run to the end of the function"},
    {"stacks", "@(bt|backtrace|where)", "[full|threads]", on_stacks, "show one merged tree"},
    {"up", "", "[COUNT]", on_move, "select the caller's frame, for print, watch, list and finish"},
    {"down", "", "[COUNT]", on_move, "select the frame that it has called"},
    {"frame", "f", "", on_frame, "show the selected frame"},
    {"print", "@(p|compare)", "EXPRESSION", on_print, "show its value, for ranks that agree once"},
    {"ranks", "", "", on_ranks, "show where each has stopped, and why"},
    {"focus", "", "RANKS", on_focus, "choose the ranks for later commands: 0-3,8 or all"},
    {"patience", "", "TIME", on_patience, "how long others run on after a breakpoint; 2s at first"},
    {"info", "@(list|set|x|p|print|ptype|whatis|disassemble)?(/*)", "[...]", on_gdb,
     "GDB's own, like list, set, x, ptype, whatis, disassemble"},
    {"detach", "", "", on_leave, "let the job go on"},
    {"kill", "", "", on_leave, "end the job"},
    {"quit", "@(q|exit)", "", on_leave, "end a job that was started here, and let another go on"},
    {"help", "h", "", on_help, "print this text"},
};

static bool on_help(const invocation *typed)
{
    (void)typed;
    puts("A command is for the ranks in focus, or for those before it, as in: [0-3,8] next");
    for (size_t i = 0; i < LB_COUNT(commands); i++)
        printf("  %-8s %-22s %s\n", commands[i].name, commands[i].arguments, commands[i].help);
    return true;
}

lb_strv lb_commands_beginning(const char *prefix)
{
    lb_strv names = {0};
    for (size_t i = 0; i < LB_COUNT(commands); i++)
        if (strncmp(commands[i].name, prefix, strlen(prefix)) == 0)
            lb_strv_add(&names, "%s", commands[i].name);
    return names;
}

static bool dispatch(invocation *typed, const char *word)
{
    lb_suggestion suggestion = {.typed = word};
    for (size_t i = 0; i < LB_COUNT(commands); i++) {
        const char *takes = commands[i].arguments;
        typed->name = commands[i].name;
        lb_suggestion_offer(&suggestion, typed->name);
        if (strcmp(word, typed->name) != 0 && fnmatch(commands[i].aliases, word, FNM_EXTMATCH) != 0)
            continue;
        if (*typed->arguments ? !*takes : *takes && *takes != '[')
            return lb_bad_input(typed->error, "usage: %s %s", typed->name, takes);
        return commands[i].execute(typed);
    }
    if (suggestion.best)
        return lb_bad_input(typed->error, "there is no command '%s'; did you mean '%s'?",
                            LB_SHOWN(word), suggestion.best);
    return lb_bad_input(typed->error, "there is no command '%s'; `help` lists them",
                        LB_SHOWN(word));
}

static bool choose_ranks(const lb_debugger *session, char **at, bool *set, lb_error *error)
{
    memcpy(set, session->focus, session->size);
    if (**at == '[') {
        const char *ranks = strsep(at, "]") + 1;
        if (!*at)
            return lb_bad_input(error, "a ] is missing; write it as [0-3,8] next");
        if (!lb_ranges_parse(ranks, set, session->size, error))
            return false;
    }
    *at += strspn(*at, " \t");
    return true;
}

static bool has_live_rank(const lb_debugger *session, const bool *set)
{
    for (size_t rank = 0; rank < session->size; rank++)
        if (set[rank] && session->ranks[rank].process)
            return true;
    return false;
}

bool lb_debugger_execute(lb_debugger *session, const char *line, lb_error *error)
{
    char *copy = lb_strdup(line + strspn(line, " \t"));
    for (size_t end = strlen(copy); end > 0 && isspace((unsigned char)copy[end - 1]);)
        copy[--end] = '\0';
    char *at = copy;
    bool *set = lb_calloc(session->size, sizeof *set);
    bool done = choose_ranks(session, &at, set, error);
    if (done && !has_live_rank(session, set)) {
        done = lb_bad_input(error, "those ranks have ended; the focus is on all again");
        memset(session->focus, true, session->size);
    }
    if (done && *at && *at != '#') {
        size_t length = strcspn(at, " \t");
        char *word = lb_format("%.*s", (int)length, at);
        done = dispatch(
            &(invocation){session, set, NULL, at, at + length + strspn(at + length, " \t"), error},
            word);
        free(word);
    }
    free(set);
    free(copy);
    return done;
}
