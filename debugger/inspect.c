/* Looking at stopped ranks: where they are, and what their variables hold. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/suggest.h"
#include "debugger/session.h"
#include "debugger/stack_tree.h"
#include "scheduler/ranges.h"

#define MAX_FRAMES 200

static bool is_our_library(const json_t *frame)
{
    return strncmp(lb_json_text(frame, "func"), "lambdabed_", strlen("lambdabed_")) == 0;
}

static bool has_lines(const json_t *frame)
{
    return json_object_get(frame, "line") && !is_our_library(frame);
}

/* MPI_Finalize leaves no frame of its own. */
static const char *function_of(const json_t *frame)
{
    const char *name = lb_json_text(frame, "func");
    if (strcmp(name, "ompi_mpi_finalize") == 0)
        return "MPI_Finalize";
    return name + (strncmp(name, "PMPI_", strlen("PMPI_")) == 0);
}

static bool is_mpi(const json_t *frame)
{
    return fnmatch("?(p)mpi_*", function_of(frame), FNM_EXTMATCH | FNM_CASEFOLD) == 0 &&
           !has_lines(frame);
}

/* A wrapper of the clock library stands for its MPI call unless that has a frame itself. */
static void add_wrapper(json_t *kept, json_t *frame)
{
    json_object_del(frame, "line");
    const json_t *inner = json_array_get(kept, json_array_size(kept) - 1);
    if (is_mpi(frame) && strcmp(function_of(inner), function_of(frame)) != 0)
        json_array_append(kept, frame);
}

/* Every system call and every checkpoint is a signal that the clock library handles, and a crash is
 * one that we hold. Only the handlers that are the program's own are shown. */
static json_t *program_frames(const json_t *all, lb_clock_code clock, bool by_event)
{
    json_t *kept = json_array();
    bool has_own = false; /* since the last signal's frame */
    size_t settled = 0;
    size_t index = 0;
    json_t *frame = NULL;
    json_array_foreach (all, index, frame) {
        const char *function = lb_json_text(frame, "func");
        bool is_signal = strcmp(function, "<signal handler called>") == 0;
        if (strcmp(function, "lb_hold_on_crash") == 0) {
            json_array_clear(kept);
            has_own = false;
            settled = 0;
        } else if (is_signal && !has_own) {
            while (json_array_size(kept) > settled)
                json_array_remove(kept, settled);
        } else if (is_signal) {
            json_array_append(kept, frame);
            has_own = false;
            settled = json_array_size(kept);
        } else if (lb_is_clock_code(clock, frame)) {
            add_wrapper(kept, frame);
        } else {
            json_array_append(kept, frame);
            has_own |= has_lines(frame) || (by_event && index == 0);
        }
    }
    return kept;
}

long lb_stack_level(const lb_stack *stack, size_t index)
{
    return lb_mi_number(json_array_get(stack->frames, index), "level");
}

/* Below an MPI call, each rank is somewhere else in the same loop, which tells nothing. */
lb_stack lb_stack_of(lb_debugger *session, size_t rank, long thread)
{
    const lb_debuggee *debuggee = &session->ranks[rank];
    json_t *reply = lb_gdb_call(lb_gdb_of(session, rank), &(lb_error){0}, NULL,
                                "-stack-list-frames --thread %ld 0 %d", thread, MAX_FRAMES - 1);
    const json_t *all = json_object_get(reply, "stack");
    bool by_event = debuggee->by_event && debuggee->thread == thread;
    lb_stack stack = {program_frames(all, lb_clock_code_of(debuggee->process), by_event),
                      .is_cut = json_array_size(all) == MAX_FRAMES};
    bool shows_all = by_event || (debuggee->has_crashed && debuggee->thread == thread);
    json_decref(reply);
    size_t count = json_array_size(stack.frames);
    for (size_t i = 0; i < count && !shows_all; i++) {
        const json_t *frame = json_array_get(stack.frames, i);
        stack.shown = is_mpi(frame) || is_our_library(frame) ? i : stack.shown;
    }
    for (stack.own = stack.shown;
         stack.own < count && !has_lines(json_array_get(stack.frames, stack.own));)
        stack.own++;
    return stack;
}

typedef struct {
    char text[512];
} label;

static label label_of(const json_t *frame)
{
    const char *function = function_of(frame);
    char *text = has_lines(frame)
                     ? lb_format("%s at %s:%s", function, basename(lb_json_text(frame, "file")),
                                 lb_json_text(frame, "line"))
                 : strcmp(function, "??") == 0 && json_object_get(frame, "from")
                     ? lb_format("?? in %s", basename(lb_json_text(frame, "from")))
                     : lb_strdup(function);
    label shown;
    lb_printable(text, shown.text, sizeof shown.text);
    free(text);
    return shown;
}

static label source_of(const json_t *frame)
{
    label shown = {""};
    FILE *file = fopen(lb_json_text(frame, "fullname"), "re");
    char *line = NULL;
    size_t room = 0;
    long left = lb_mi_number(frame, "line");
    while (file && left > 0 && getline(&line, &room, file) > 0)
        left--;
    if (line && left == 0) {
        line[strcspn(line, "\r\n")] = '\0';
        snprintf(shown.text, sizeof shown.text, "\n    %s",
                 lb_printable(line + strspn(line, " \t"), (char[160]){0}, 160));
    }
    free(line);
    if (file)
        fclose(file);
    return shown;
}

static char *describe_stop(lb_debugger *session, size_t rank)
{
    const lb_debuggee *debuggee = &session->ranks[rank];
    if (!debuggee->process || debuggee->at_start)
        return lb_strdup(debuggee->process ? "stopped before main" : debuggee->why);
    lb_stack stack = lb_stack_of(session, rank, debuggee->thread);
    const json_t *own = json_array_get(stack.frames, stack.own);
    bool deeper = own && stack.own != stack.shown;
    char *text =
        lb_format("%s%s%s%s%s%s", debuggee->why, json_array_size(stack.frames) ? " in " : "",
                  label_of(json_array_get(stack.frames, stack.shown)).text, deeper ? ", from " : "",
                  deeper ? label_of(own).text : "", source_of(own).text);
    json_decref(stack.frames);
    return text;
}

/* Releases the texts. */
static void print_groups(const lb_debugger *session, char **texts)
{
    lb_ranges_print_groups(stdout, (const char *const *)texts, session->size);
    for (size_t rank = 0; rank < session->size; rank++)
        free(texts[rank]);
    free(texts);
}

void lb_print_stops(lb_debugger *session, const bool *set)
{
    char **texts = lb_calloc(session->size, sizeof *texts);
    for (size_t rank = 0; rank < session->size; rank++)
        texts[rank] = set[rank] ? describe_stop(session, rank) : NULL;
    print_groups(session, texts);
}

static void add_stack(lb_debugger *session, lb_stack_tree *tree, size_t rank, long thread,
                      bool whole)
{
    if (session->ranks[rank].at_start && !whole) {
        lb_stack_tree_enter(tree, "(before main)", rank);
        return;
    }
    lb_stack stack = lb_stack_of(session, rank, thread);
    size_t count = json_array_size(stack.frames);
    if (count == 0 || stack.is_cut)
        tree = lb_stack_tree_enter(tree, count ? "(more frames)" : "(no stack)", rank);
    for (size_t i = count;
         !whole && i-- > stack.shown && !has_lines(json_array_get(stack.frames, i));)
        if (i > 0 && strcmp(function_of(json_array_get(stack.frames, i - 1)), "main") == 0)
            count = i; /* GDB goes on past main in Fortran. */
    for (size_t i = count; i-- > (whole ? 0 : stack.shown);)
        tree = lb_stack_tree_enter(tree, label_of(json_array_get(stack.frames, i)).text, rank);
    json_decref(stack.frames);
}

void lb_print_stacks(lb_debugger *session, const bool *set, bool whole, bool all_threads)
{
    lb_stack_tree *tree = lb_stack_tree_new(session->size);
    for (size_t rank = 0; rank < session->size; rank++)
        if (set[rank] && session->ranks[rank].process)
            add_stack(session, tree, rank, session->ranks[rank].thread, whole);
    for (size_t i = 0; all_threads && i < session->thread_count; i++) {
        lb_rank_thread thread = session->threads[i];
        if (set[thread.rank] && thread.number != session->ranks[thread.rank].thread)
            add_stack(session, tree, thread.rank, thread.number, whole);
    }
    lb_stack_tree_print(tree, stdout);
    lb_stack_tree_free(tree);
}

/* In the innermost of the program's frames that knows its names. */
static char *evaluate(lb_debugger *session, size_t rank, const char *expression, lb_error *error)
{
    long thread = session->ranks[rank].thread;
    lb_stack stack = lb_stack_of(session, rank, thread);
    size_t count = json_array_size(stack.frames);
    size_t frame = stack.own < count ? stack.own : 0;
    json_t *result = NULL;
    do {
        result = lb_gdb_call(lb_gdb_of(session, rank), error, expression,
                             "-data-evaluate-expression --thread %ld --frame %ld", thread,
                             lb_stack_level(&stack, frame));
        while (++frame < count && !has_lines(json_array_get(stack.frames, frame)))
            continue;
    } while (!result && frame < count && strncmp(error->text, "No symbol \"", 11) == 0);
    char *text = result ? lb_format("%s = %s", expression, lb_json_text(result, "value")) : NULL;
    json_decref(result);
    json_decref(stack.frames);
    return text;
}

static char *perform(lb_debugger *session, size_t rank, const char *command, lb_error *error)
{
    long thread = session->ranks[rank].thread;
    lb_stack stack = lb_stack_of(session, rank, thread);
    size_t frame = stack.own < json_array_size(stack.frames) ? stack.own : 0;
    const json_t *own = json_array_get(stack.frames, frame);
    long level = lb_stack_level(&stack, frame);
    /* GDB has one place in the source and one history of values for all ranks. */
    char *words =
        strcmp(command, "list") == 0 && has_lines(own)
            ? lb_format("list %s:%s", lb_json_text(own, "file"), lb_json_text(own, "line"))
        : fnmatch("p?(rint)/*", command, FNM_EXTMATCH) == 0
            ? lb_format("output%s", strchr(command, '/'))
            : lb_strdup(command);
    json_decref(stack.frames);
    bool done = lb_gdb_done(lb_gdb_call(lb_gdb_of(session, rank), error, words,
                                        "-interpreter-exec --thread %ld --frame %ld console",
                                        thread, level));
    free(words);
    if (!done)
        return NULL;
    const char *printed =
        lb_gdb_of(session, rank)->console ? lb_gdb_of(session, rank)->console : "done\n";
    size_t length = strlen(printed);
    return lb_format("%.*s", (int)(length - (length && printed[length - 1] == '\n')), printed);
}

/* It fails only if it does for every rank. */
static bool ask_each(lb_debugger *session, const bool *set, const char *text, lb_error *error,
                     char *(*ask)(lb_debugger *, size_t, const char *, lb_error *))
{
    char **texts = lb_calloc(session->size, sizeof *texts);
    bool any = false;
    for (size_t rank = 0; rank < session->size; rank++) {
        if (!set[rank] || !session->ranks[rank].process)
            continue;
        texts[rank] = ask(session, rank, text, error);
        any |= texts[rank] != NULL;
        texts[rank] = texts[rank] ? texts[rank] : lb_strdup(error->text);
    }
    for (size_t rank = 0; rank < session->size && !any; rank++) {
        free(texts[rank]);
        texts[rank] = NULL;
    }
    print_groups(session, texts);
    return any;
}

bool lb_print_value(lb_debugger *session, const bool *set, const char *expression, lb_error *error)
{
    return ask_each(session, set, expression, error, evaluate);
}

bool lb_print_command(lb_debugger *session, const bool *set, const char *command, lb_error *error)
{
    return ask_each(session, set, command, error, perform);
}
