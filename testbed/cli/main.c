/* The command's entry point. It finds the verb, and turns a failure into an exit status. Called
 * through a link of another name, it is the agent or a wrapper of testbed/cluster/wrappers.h. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "common/suggest.h"
#include "mpi-plugin/launch/launcher.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/wrappers.h"

static const lb_verb *const verbs[] = {
    &lb_verb_run,   &lb_verb_up,      &lb_verb_down,      &lb_verb_status,    &lb_verb_mpirun,
    &lb_verb_exec,  &lb_verb_shell,   &lb_verb_circuit,   &lb_verb_schedule,  &lb_verb_awg,
    &lb_verb_link,  &lb_verb_switch,  &lb_verb_counters,  &lb_verb_plan,      &lb_verb_explain,
    &lb_verb_check, &lb_verb_compare, &lb_verb_report,    &lb_verb_dashboard, &lb_verb_capture,
    &lb_verb_graph, &lb_verb_import,  &lb_verb_validate,  &lb_verb_doctor,    &lb_verb_submit,
    &lb_verb_jobs,  &lb_verb_cancel,  &lb_verb_scheduler, &lb_verb_debug,     &lb_verb_waits,
};

static void print_help(FILE *out)
{
    fputs("Usage: lambdabed VERB [ARGUMENTS...]\n\n"
          "Runs MPI programs on an emulated cluster.\n\nVerbs:\n",
          out);
    for (size_t i = 0; i < LB_COUNT(verbs); i++)
        fprintf(out, "  %-9s %s\n", verbs[i]->name, verbs[i]->summary);
    fprintf(out,
            "\nFILE is a path or the name of a shipped topology. `lambdabed VERB --help` tells "
            "more,\nand `lambdabed --version` the version.\n\nExample:\n  %s\n",
            lb_verb_run.example);
}

/* Nothing in these texts begins a line with a full stop, or has a backslash. */
static void print_manual(void)
{
    puts(".TH LAMBDABED 1 \"\" \"lambdabed " LB_VERSION
         "\"\n.SH NAME\nlambdabed \\- run MPI programs on an emulated cluster\n"
         ".SH SYNOPSIS\n.B lambdabed\nVERB [ARGUMENTS...]\n.SH DESCRIPTION\n"
         "FILE is the path of a topology file, or the name of a shipped one.\n"
         "The exit status is 2 for bad input and 1 for another failure.\n"
         "Verbs that run a command return its status, or 125 for a failure of their own.\n.SH "
         "VERBS");
    for (size_t i = 0; i < LB_COUNT(verbs); i++)
        lb_verb_manual(verbs[i], stdout);
    puts(".SH SEE ALSO\nThe manual in share/doc/lambdabed, and\n.BR mpirun (1).");
}

static const lb_verb *find_verb(const char *name, lb_error *error)
{
    lb_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < LB_COUNT(verbs); i++) {
        if (strcmp(verbs[i]->name, name) == 0)
            return verbs[i];
        lb_suggestion_offer(&suggestion, verbs[i]->name);
    }
    if (*name == '-')
        lb_bad_input(error, "put '%s' after the verb; `lambdabed --help` lists the verbs",
                     LB_SHOWN(name));
    else if (suggestion.best)
        lb_bad_input(error, "there is no verb '%s'; did you mean '%s'?", LB_SHOWN(name),
                     suggestion.best);
    else
        lb_bad_input(error, "there is no verb '%s'; `lambdabed --help` lists them", LB_SHOWN(name));
    return NULL;
}

static int perform(const lb_verb *verb, char **argv)
{
    lb_error error;
    lb_arguments arguments;
    int status = 0;
    bool done = lb_log_level_of(getenv(LB_LOG_VARIABLE), "", &(lb_log_level){0}, &error) &&
                lb_arguments_parse(verb, argv, &arguments, &error);
    if (done && arguments.options[LB_OPTION_HELP])
        lb_verb_help(verb, stdout);
    else if (done)
        done = verb->act(&arguments, &status, &error);
    bool flushed = fflush(stdout) == 0;
    if (!flushed || ferror(stdout)) {
        lb_error later; /* The cause of an earlier write's failure is no longer known. */
        lb_fail(&later, "cannot write the output: %s",
                flushed ? "a part of it is lost" : strerror(errno));
        done = lb_fail_also(done, &error, &later);
    }
    if (done)
        return status;
    lb_error_print(&error);
    if (verb->tail >= LB_COMMAND_FOLLOWS)
        return LB_EXIT_OWN_FAILURE;
    return error.bad_input ? LB_EXIT_BAD_INPUT : LB_EXIT_FAILURE;
}

/* If one of these were closed, the first socket that we open would take its number. */
static void fill_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            _exit(LB_EXIT_OWN_FAILURE);
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    if (strcmp(program_invocation_short_name, LB_AGENT_NAME) == 0)
        return perform(&lb_verb_agent, argv + 1);
    if (lb_is_wrapped(program_invocation_short_name))
        lb_wrapper_main(program_invocation_short_name, argv);
    if (argc < 2) {
        print_help(stderr);
        return LB_EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--version") == 0)
        return puts("lambdabed " LB_VERSION) < 0;
    if (strcmp(argv[1], "--man") == 0) {
        print_manual();
        return 0;
    }
    if (strcmp(argv[1], lb_verb_slurm_task.name) == 0)
        return perform(&lb_verb_slurm_task, argv + 2);
    if (strcmp(argv[1], lb_verb_slurm_machine.name) == 0)
        return perform(&lb_verb_slurm_machine, argv + 2);
    bool wants_help =
        !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    if (wants_help && argc == 2) {
        print_help(stdout);
        return 0;
    }
    lb_error error;
    const lb_verb *verb = find_verb(argv[wants_help ? 2 : 1], &error);
    if (!verb) {
        lb_error_print(&error);
        return LB_EXIT_BAD_INPUT;
    }
    return perform(verb, wants_help ? (char *[]){"--help", NULL} : argv + 2);
}
