/* `lambdabed import`: runs testbed/mininet/importer, and checks the topology that it writes. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/child.h"
#include "common/files.h"
#include "common/printable.h"
#include "common/process.h"
#include "testbed/cli/verbs.h"
#include "testbed/report/output_file.h"
#include "topologies/model/topology.h"

/* The importer executes the user's script, so it runs as the user. */
static bool convert(const lb_arguments *arguments, lb_user user, int file, lb_error *error)
{
    fflush(NULL);
    pid_t pid = file >= 0 ? fork() : -1;
    if (pid < 0)
        return lb_fail(error, "cannot start Python: %s", strerror(errno));
    if (pid == 0) {
        dup2(file, STDOUT_FILENO);
        if (!lb_user_become(user, error))
            lb_give_up(error);
        lb_execute((char *[]){
            LB_PYTHON, "-IB", lb_installed(LB_PRIVATE_DIR "/python/import_script.py").text,
            (char *)arguments->operands[0], (char *)arguments->options[LB_OPTION_TOPO], NULL});
    }
    return lb_child_wait(pid) == 0 || lb_bad_input(error, "nothing was imported");
}

static void repeat_notes(const char *text)
{
    lb_error note;
    for (; *text == '#'; text += strcspn(text, "\n") + 1) {
        lb_fail(&note, "%.*s", (int)strcspn(text, "\n") - 2, text + 2);
        lb_error_print(&note);
    }
}

static bool import(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    const char *output = arguments->options[LB_OPTION_OUTPUT];
    lb_user user;
    if (output && access(output, F_OK) == 0 && strncmp(output, "/dev/", 5) != 0)
        return lb_bad_input(error, "%s exists; remove it, or give another --output",
                            LB_SHOWN_PATH(output));
    if (!lb_user_calling(&user, error) ||
        !lb_output_check_path(LB_OUTPUT_TOPOLOGY, output, user, error))
        return false;
    int file = lb_child_file("", 0);
    bool converted = convert(arguments, user, file, error);
    lb_topology *topology =
        converted ? lb_topology_load(lb_path_of("/dev/fd/%d", file).text, error) : NULL;
    lb_close(&file);
    if (!topology)
        return converted &&
               lb_bad_input(
                   error,
                   "%s, with its hosts numbered from h0 in the order of their names, is no "
                   "network that a topology can describe%s",
                   LB_SHOWN_PATH(arguments->operands[0]), strstr(error->text, ": "));
    lb_draft draft;
    repeat_notes(topology->source);
    fputs(topology->source, lb_draft_begin(&draft));
    lb_topology_free(topology);
    return lb_draft_save(&draft, LB_OUTPUT_TOPOLOGY, output ? output : LB_STANDARD_OUTPUT_PATH,
                         user, error);
}

const lb_verb lb_verb_import = {
    .name = "import",
    .usage = "SCRIPT.py [OPTIONS]",
    .summary = "Turn a Mininet script into a topology file, and list what is left out",
    .example = "lambdabed import mytopo.py --topo mytopo,4 --output lab.yaml",
    .options = LB_TAKES(TOPO) | LB_TAKES(OUTPUT),
    .min_operands = 1,
    .max_operands = 1,
    .act = import,
};
