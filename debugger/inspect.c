#include "debugger/inspect.h"

#include <fnmatch.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "debugger/stack.h"
#include "debugger/stack_tree.h"
#include "scheduler/ranges.h"

typedef struct {
    char text[512];
} label;

/* Empty for NULL, as is the next. */
static label label_of(const lb_mi_frame *frame)
{
    label shown = {""};
    if (!frame)
        return shown;
    const char *function = lb_frame_function(frame);
    char *text = lb_frame_has_lines(frame)
                     ? lb_format("%s at %s:%s", function, basename(frame->at.file), frame->at.line)
                 : strcmp(function, "??") == 0 && frame->library
                     ? lb_format("?? in %s", basename(frame->library))
                     : lb_strdup(function);
    lb_printable(text, shown.text, sizeof shown.text);
    free(text);
    return shown;
}

static label source_of(const lb_mi_frame *frame)
{
    label shown = {""};
    FILE *file = frame && frame->path ? fopen(frame->path, "re") : NULL;
    if (!file)
        return shown;
    char *line = NULL;
    size_t room = 0;
    long left = lb_mi_number(frame->at.line);
    while (left > 0 && getline(&line, &room, file) > 0)
        left--;
    if (line && left == 0) {
        line[strcspn(line, "\r\n")] = '\0';
        snprintf(shown.text, sizeof shown.text, "\n    %s",
                 lb_printable(line + strspn(line, " \t"), (char[160]){0}, 160));
    }
    free(line);
    fclose(file);
    return shown;
}

static char *describe_stop(lb_debugger *session, size_t rank)
{
    const lb_debuggee *debuggee = &session->ranks[rank];
    if (!debuggee->process || debuggee->at_start)
        return lb_strdup(debuggee->process ? "stopped before main" : debuggee->why);
    lb_stack stack = lb_stack_of(session, rank, debuggee->thread);
    const lb_mi_frame *own = stack.frames[stack.own];
    bool deeper = own && stack.own != stack.shown;
    char *text = lb_format("%s%s%s%s%s%s", debuggee->why, stack.count ? " in " : "",
                           label_of(stack.frames[stack.shown]).text, deeper ? ", from " : "",
                           deeper ? label_of(own).text : "", source_of(own).text);
    lb_stack_clear(&stack);
    return text;
}

/* Releases the texts. */
static void print_groups(const lb_debugger *session, char **texts)
{
    lb_ranges_print_groups(stdout, texts, session->size);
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
    size_t count = stack.count;
    if (count == 0 || stack.is_cut)
        tree = lb_stack_tree_enter(tree, count ? "(more frames)" : "(no stack)", rank);
    for (size_t i = count; !whole && i-- > stack.shown && !lb_frame_has_lines(stack.frames[i]);)
        if (i > 0 && strcmp(lb_frame_function(stack.frames[i - 1]), "main") == 0)
            count = i; /* GDB goes on past main in Fortran. */
    for (size_t i = count; i-- > (whole ? 0 : stack.shown);)
        tree = lb_stack_tree_enter(tree, label_of(stack.frames[i]).text, rank);
    lb_stack_clear(&stack);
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

/* Evaluates in the innermost of the program's frames that knows the expression's names. */
static char *evaluate(lb_debugger *session, size_t rank, const char *expression, lb_error *error)
{
    long thread = session->ranks[rank].thread;
    lb_stack stack = lb_stack_of(session, rank, thread);
    size_t count = stack.count;
    size_t frame = stack.own < count ? stack.own : 0;
    lb_mi_record *result = NULL;
    do {
        result = lb_gdb_call(lb_gdb_of(session, rank), error, expression,
                             "-data-evaluate-expression --thread %ld --frame %ld", thread,
                             lb_frame_level(stack.frames[frame]));
        while (++frame < count && !lb_frame_has_lines(stack.frames[frame]))
            continue;
    } while (!result && frame < count && strncmp(error->text, "No symbol \"", 11) == 0);
    char *text =
        result ? lb_format("%s = %s", expression, result->value ? result->value : "") : NULL;
    lb_mi_free(result);
    lb_stack_clear(&stack);
    return text;
}

static char *run_in_gdb(lb_debugger *session, size_t rank, const char *command, lb_error *error)
{
    long thread = session->ranks[rank].thread;
    lb_stack stack = lb_stack_of(session, rank, thread);
    size_t frame = stack.own < stack.count ? stack.own : 0;
    const lb_mi_frame *own = stack.frames[frame];
    long level = lb_frame_level(stack.frames[frame]);
    /* GDB has one place in the source and one history of values for all ranks. So `list` is given
     * its place, and `print/x` becomes `output/x`, which leaves out the value's number. */
    char *gdb_command = strcmp(command, "list") == 0 && own && lb_frame_has_lines(own)
                            ? lb_format("list %s:%s", own->at.file, own->at.line)
                        : fnmatch("p?(rint)/*", command, FNM_EXTMATCH) == 0
                            ? lb_format("output%s", strchr(command, '/'))
                            : lb_strdup(command);
    lb_stack_clear(&stack);
    bool done = lb_gdb_done(lb_gdb_call(lb_gdb_of(session, rank), error, gdb_command,
                                        "-interpreter-exec --thread %ld --frame %ld console",
                                        thread, level));
    free(gdb_command);
    if (!done)
        return NULL;
    const char *printed =
        lb_gdb_of(session, rank)->console ? lb_gdb_of(session, rank)->console : "done\n";
    size_t length = strlen(printed);
    return lb_format("%.*s", (int)(length - (length && printed[length - 1] == '\n')), printed);
}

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
    return ask_each(session, set, command, error, run_in_gdb);
}
