/* The parallel debugger, after SCDB of Hori and others. It drives GDB for all ranks of a submitted
 * job. A front end starts it on the head node, with these options:
 *
 *   --socket=PATH --job=N  the scheduler's socket, and the job
 *   --own                  the job ends with the debugger
 *   --ex=COMMAND           to run first; may be repeated
 *   --batch                read no commands from standard input
 *   --prompt               the input is typed; if it is a terminal itself, lines can be edited
 *   --post-mortem          print the stacks to standard error, and nothing else */
#include <errno.h>
#include <getopt.h>

#include "common/log.h"
#include "common/process.h"
#include "common/strv.h"
#include "common/text.h"
#include "debugger/commands.h"
#include "debugger/gdb_events.h"
#include "debugger/inspect.h"
#include "debugger/line_editor.h"
#include "debugger/session.h"
#include "debugger/waiting.h"
#include "scheduler/ranges.h"

#define DEFAULT_PATIENCE (2 * LB_SECOND)

typedef struct {
    const char *socket;
    uint32_t job;
    lb_strv commands;
    int own, batch, prompt, post_mortem;
} options;

static bool parse_options(int argc, char **argv, options *given)
{
    const struct option known[] = {{"socket", required_argument, NULL, 's'},
                                   {"job", required_argument, NULL, 'j'},
                                   {"ex", required_argument, NULL, 'e'},
                                   {"own", no_argument, &given->own, true},
                                   {"batch", no_argument, &given->batch, true},
                                   {"prompt", no_argument, &given->prompt, true},
                                   {"post-mortem", no_argument, &given->post_mortem, true},
                                   {0}};
    for (int option = 0; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == 's')
            given->socket = optarg;
        else if (option == 'j')
            given->job = (uint32_t)strtoul(optarg, NULL, 10);
        else if (option == 'e')
            lb_strv_add(&given->commands, "%s", optarg);
        else if (option != 0)
            return false;
    }
    return given->socket && given->job && optind == argc;
}

static bool goes_on(const lb_debugger *session)
{
    return !session->is_over && lb_debugger_is_alive(session);
}

static void print_error(const lb_error *error)
{
    fflush(stdout);
    lb_log("%s", error->text);
}

/* At a prompt a mistyped command is forgiven, and in a script it ends the debugger. */
static bool execute(lb_debugger *session, const char *line, bool forgives, lb_error *error)
{
    if (lb_debugger_execute(session, line, error))
        return true;
    if (forgives && error->bad_input)
        print_error(error);
    return forgives && error->bad_input;
}

/* Sets *line as lb_line_editor_read does. */
static bool read_line(lb_debugger *session, lb_lines *input, lb_line_editor *editor, bool prompts,
                      char **line, lb_error *error)
{
    char *focus = lb_ranges_text(session->focus, session->size);
    lb_text prompt = lb_sprintf("(debug %s) ", focus);
    free(focus);
    if (editor)
        return lb_line_editor_read(editor, prompt.text, line, error);
    if (prompts)
        fputs(prompt.text, stdout);
    bool ok = true;
    bool interrupted = false;
    while (ok && !(*line = lb_lines_take(input)) && !input->ended && !interrupted &&
           goes_on(session))
        ok = lb_debugger_wait(session, input, LB_NEVER, &interrupted, error);
    return ok;
}

static bool read_commands(lb_debugger *session, bool prompts, lb_error *error)
{
    lb_lines input = {.fd = STDIN_FILENO};
    lb_line_editor *editor = prompts && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)
                                 ? lb_line_editor_open(session, &input)
                                 : NULL;
    bool ok = true;
    while (ok && goes_on(session)) {
        char *line = NULL;
        ok = read_line(session, &input, editor, prompts, &line, error);
        if (!line && prompts)
            putchar('\n');
        if (!line && !lb_debugger_is_alive(session))
            lb_print_stops(session, session->focus);
        session->is_over |= !line && input.ended;
        ok = ok && (!line || execute(session, line, prompts, error));
        free(line);
    }
    lb_line_editor_close(editor);
    free(input.text);
    return ok;
}

static int debug(const options *given)
{
    lb_error error;
    lb_debugger session = {.job = given->job, .patience = DEFAULT_PATIENCE, .is_own = given->own};
    bool batch = given->post_mortem || given->batch;
    bool prompts = !batch && given->prompt;
    if (given->post_mortem)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool ok = lb_debugger_open(&session, given->socket, given->post_mortem, &error) &&
              (!given->post_mortem || lb_debugger_execute(&session, "stacks", &error));
    for (size_t i = 0; i < given->commands.count && ok && goes_on(&session); i++)
        ok = execute(&session, given->commands.items[i], prompts, &error);
    ok = ok && (batch || read_commands(&session, prompts, &error));
    if (!ok)
        print_error(&error);
    fflush(stdout);
    return lb_debugger_close(&session, !ok);
}

int main(int argc, char **argv)
{
    options given = {0};
    int status = LB_EXIT_BAD_INPUT;
    if (parse_options(argc, argv, &given)) {
        program_invocation_short_name = "lambdabed";
        status = debug(&given);
    } else {
        lb_log("`lambdabed debug` starts this program");
    }
    lb_strv_clear(&given.commands);
    return status;
}
