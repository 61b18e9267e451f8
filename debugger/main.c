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

#define USUAL_PATIENCE (2 * LB_SECOND)

static bool has(char **words, const char *option)
{
    while (*words && strcmp(*words, option) != 0)
        words++;
    return *words;
}

static bool goes_on(const lb_session *session)
{
    return !session->is_over && lb_session_is_alive(session);
}

static void complain(const lb_error *error)
{
    fflush(stdout);
    lb_log("%s", error->text);
}

/* For a person, a mistake is no end. */
static bool obey(lb_session *session, const char *line, bool forgives, lb_error *error)
{
    if (lb_session_obey(session, line, error))
        return true;
    if (forgives && error->bad_input)
        complain(error);
    return forgives && error->bad_input;
}

static void prompt(const lb_session *session)
{
    char *focus = lb_ranges_text(session->focus, session->size);
    printf("(debug %s) ", focus);
    free(focus);
}

static bool converse(lb_session *session, bool prompts, lb_error *error)
{
    lb_lines input = {.fd = STDIN_FILENO};
    bool well = true;
    while (well && goes_on(session)) {
        if (prompts)
            prompt(session);
        char *line = NULL;
        bool interrupted = false;
        while (well && !(line = lb_lines_take(&input)) && !input.ended && !interrupted &&
               goes_on(session))
            well = lb_session_wait(session, &input, LB_NEVER, &interrupted, error);
        if (!line && prompts)
            putchar('\n');
        if (!line && !lb_session_is_alive(session))
            lb_print_stops(session, session->focus);
        session->is_over |= !line && input.ended;
        well = well && (!line || obey(session, line, prompts, error));
        free(line);
    }
    free(input.text);
    return well;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        lb_log("`lambdabed debug` starts this program");
        return 2;
    }
    program_invocation_short_name = "lambdabed";
    lb_error error;
    lb_session session = {.job = (uint32_t)strtoul(argv[2], NULL, 10),
                          .patience = USUAL_PATIENCE,
                          .is_own = has(argv, "--own")};
    bool post_mortem = has(argv, "--post-mortem");
    bool batch = post_mortem || has(argv, "--batch");
    bool prompts = !batch && has(argv, "--prompt");
    if (post_mortem)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool well = lb_session_open(&session, argv[1], post_mortem, &error) &&
                (!post_mortem || lb_session_obey(&session, "stacks", &error));
    for (char **word = argv; *word && well && goes_on(&session); word++)
        if (strncmp(*word, "--ex=", strlen("--ex=")) == 0)
            well = obey(&session, *word + strlen("--ex="), prompts, &error);
    well = well && (batch || converse(&session, prompts, &error));
    if (!well)
        complain(&error);
    fflush(stdout);
    return lb_session_close(&session, !well);
}
