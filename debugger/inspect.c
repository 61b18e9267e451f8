#include "debugger/inspect.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"
#include "debugger/stack.h"
#include "debugger/stack_tree.h"
#include "scheduler/ranges.h"

#define LISTED_LINES 10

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

/* Empty if the file has no such line. */
static label line_of(const char *path, long number)
{
    label shown = {""};
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file)
        return shown;
    char *line = NULL;
    size_t room = 0;
    while (number > 0 && getline(&line, &room, file) > 0)
        number--;
    if (line && number == 0)
        snprintf(shown.text, sizeof shown.text, "%s", line);
    free(line);
    fclose(file);
    return shown;
}

static label source_of(const lb_mi_frame *frame)
{
    label shown = {""};
    label line = frame ? line_of(frame->path, lb_mi_number(frame->at.line)) : shown;
    if (!*line.text)
        return shown;
    line.text[strcspn(line.text, "\r\n")] = '\0';
    snprintf(shown.text, sizeof shown.text, "\n    %s",
             lb_printable(line.text + strspn(line.text, " \t"), (char[160]){0}, 160));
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

/* Sets *moved if the selection has changed. */
static char *move_selection(lb_debugger *session, size_t rank, long count, bool *moved)
{
    lb_debuggee *debuggee = &session->ranks[rank];
    lb_stack stack = lb_stack_of(session, rank, debuggee->thread);
    size_t wanted = (size_t)MAX((long)debuggee->frames_up + count, 0);
    size_t frame = stack.own;
    size_t up = 0;
    for (; up < wanted && lb_stack_caller(&stack, frame) < stack.count; up++)
        frame = lb_stack_caller(&stack, frame);
    *moved |= up != debuggee->frames_up;
    debuggee->frames_up = up;
    const lb_mi_frame *selected = debuggee->at_start ? NULL : stack.frames[frame];
    char *text = selected ? lb_format("%s%s", label_of(selected).text, source_of(selected).text)
                          : lb_strdup("no frame has source lines");
    lb_stack_clear(&stack);
    return text;
}

bool lb_select_frames(lb_debugger *session, const bool *set, long count, lb_error *error)
{
    char **texts = lb_calloc(session->size, sizeof *texts);
    bool moved = count == 0;
    for (size_t rank = 0; rank < session->size; rank++)
        if (set[rank] && session->ranks[rank].process)
            texts[rank] = move_selection(session, rank, count, &moved);
    print_groups(session, texts);
    return moved ||
           lb_bad_input(error, "no frame further %s has source lines; `stacks` shows them all",
                        count > 0 ? "up" : "down");
}

static void add_stack(lb_debugger *session, lb_stack_tree *tree, size_t rank, long thread,
                      bool whole)
{
    if (session->ranks[rank].at_start && !whole) {
        lb_stack_tree_enter(tree, "(before main)", rank);
        return;
    }
    lb_stack stack = (whole ? lb_whole_stack_of : lb_stack_of)(session, rank, thread);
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

static char *evaluate(lb_debugger *session, size_t rank, const char *expression, lb_error *error)
{
    lb_mi_record *result =
        lb_call_in_scope(session, rank, "-data-evaluate-expression", "", expression, error);
    char *text =
        result ? lb_format("%s = %s", expression, result->value ? result->value : "") : NULL;
    lb_mi_free(result);
    return text;
}

/* The same lines as GDB would list, which knows nothing of Python's files. */
static char *list_python(const lb_mi_frame *frame, lb_error *error)
{
    char *text = NULL;
    long middle = lb_mi_number(frame->at.line);
    for (long number = MAX(middle - LISTED_LINES / 2, 1); number < middle + LISTED_LINES / 2;
         number++) {
        label line = line_of(frame->path, number);
        if (!*line.text)
            break;
        size_t indent = strspn(line.text, " \t");
        line.text[strcspn(line.text, "\r\n")] = '\0';
        char *more = lb_format("%s%s%ld\t%.*s%s", text ? text : "", text ? "\n" : "", number,
                               (int)indent, line.text, LB_SHOWN_PATH(line.text + indent));
        free(text);
        text = more;
    }
    if (!text)
        lb_bad_input(error, "cannot read the source in %s", LB_SHOWN_PATH(frame->path));
    return text;
}

static char *run_in_gdb(lb_debugger *session, size_t rank, const char *command, lb_error *error)
{
    long thread = session->ranks[rank].thread;
    lb_stack stack = lb_stack_of(session, rank, thread);
    size_t frame = stack.selected < stack.count ? stack.selected : 0;
    const lb_mi_frame *own = stack.frames[frame];
    long level = lb_frame_level(stack.frames[frame]);
    if (strcmp(command, "list") == 0 && own && own->is_python) {
        char *text = list_python(own, error);
        lb_stack_clear(&stack);
        return text;
    }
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
