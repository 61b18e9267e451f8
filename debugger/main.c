/* The parallel debugger, after SCDB of Hori and others. A front end starts it on the head node:
 *   lambdabed-debugger SOCKET JOB [--prompt] [--own] [--batch] [--ex=COMMAND]... [--post-mortem]
 * The last prints the stacks to standard error, and nothing else. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "debugger/session.h"
#include "scheduler/ranges.h"

#define DEFAULT_TIMEOUT (2 * LB_SECOND)

static bool has(char **words, const char *option)
{
    while (*words && strcmp(*words, option) != 0)
        words++;
    return *words;
}

static bool goes_on(const lb_debugger *session)
{
    return !session->is_over && lb_debugger_is_alive(session);
}

static void complain(const lb_error *error)
{
    fflush(stdout);
    lb_log("%s", error->text);
}

/* For a person, a mistake is no end. */
static bool obey(lb_debugger *session, const char *line, bool forgives, lb_error *error)
{
    if (lb_debugger_obey(session, line, error))
        return true;
    if (forgives && error->bad_input)
        complain(error);
    return forgives && error->bad_input;
}

static void prompt(const lb_debugger *session)
{
    char *focus = lb_ranges_text(session->focus, session->size);
    printf("(debug %s) ", focus);
    free(focus);
}

static bool converse(lb_debugger *session, bool prompts, lb_error *error)
{
    lb_lines input = {.fd = STDIN_FILENO};
    bool ok = true;
    while (ok && goes_on(session)) {
        if (prompts)
            prompt(session);
        char *line = NULL;
        bool interrupted = false;
        while (ok && !(line = lb_lines_take(&input)) && !input.ended && !interrupted &&
               goes_on(session))
            ok = lb_debugger_wait(session, &input, LB_NEVER, &interrupted, error);
        if (!line && prompts)
            putchar('\n');
        if (!line && !lb_debugger_is_alive(session))
            lb_print_stops(session, session->focus);
        session->is_over |= !line && input.ended;
        ok = ok && (!line || obey(session, line, prompts, error));
        free(line);
    }
    free(input.text);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        lb_log("`lambdabed debug` starts this program");
        return 2;
    }
    program_invocation_short_name = "lambdabed";
    lb_error error;
    lb_debugger session = {.job = (uint32_t)strtoul(argv[2], NULL, 10),
                           .patience = DEFAULT_TIMEOUT,
                           .is_own = has(argv, "--own")};
    bool post_mortem = has(argv, "--post-mortem");
    bool batch = post_mortem || has(argv, "--batch");
    bool prompts = !batch && has(argv, "--prompt");
    if (post_mortem)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool ok = lb_debugger_open(&session, argv[1], post_mortem, &error) &&
              (!post_mortem || lb_debugger_obey(&session, "stacks", &error));
    for (char **word = argv; *word && ok && goes_on(&session); word++)
        if (strncmp(*word, "--ex=", strlen("--ex=")) == 0)
            ok = obey(&session, *word + strlen("--ex="), prompts, &error);
    ok = ok && (batch || converse(&session, prompts, &error));
    if (!ok)
        complain(&error);
    fflush(stdout);
    return lb_debugger_close(&session, !ok);
}
