/* `lambdabed graph`: draws a topology's file, without starting it. */
#include <string.h>
#include <strings.h>

#include "common/printable.h"
#include "testbed/cli/spec.h"
#include "testbed/cli/verbs.h"
#include "testbed/pages/topology/topology_picture.h"
#include "testbed/report/output_file.h"

static bool choose_dot(const lb_arguments *arguments, bool *dot, lb_error *error)
{
    const char *format = arguments->options[LB_OPTION_FORMAT];
    const char *output = arguments->options[LB_OPTION_OUTPUT];
    const char *extension = output ? strrchr(basename(output), '.') : NULL;
    format = format ? format : extension ? extension + 1 : "svg";
    *dot = strcasecmp(format, "dot") == 0 || strcasecmp(format, "gv") == 0;
    return *dot || strcasecmp(format, "svg") == 0 ||
           lb_bad_input(error, "graph cannot write '%s'; give --format svg or dot",
                        LB_SHOWN(format));
}

static bool graph(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    const char *output = arguments->options[LB_OPTION_OUTPUT];
    bool dot = false;
    lb_user user;
    lb_topology *topology = choose_dot(arguments, &dot, error) && lb_user_calling(&user, error) &&
                                    lb_output_check_path(LB_OUTPUT_PICTURE, output, user, error)
                                ? lb_find_topology(arguments->operands[0], LB_MAX_HOSTS, error)
                                : NULL;
    if (!topology)
        return false;
    lb_draft draft;
    if (dot)
        lb_picture_dot(lb_draft_begin(&draft), topology);
    else
        lb_picture_svg(lb_draft_begin(&draft), topology, NULL);
    bool saved = lb_draft_save(&draft, LB_OUTPUT_PICTURE, output ? output : LB_STANDARD_OUTPUT_PATH,
                               user, error);
    lb_topology_free(topology);
    return saved;
}

const lb_verb lb_verb_graph = {
    .name = "graph",
    .usage = "FILE [OPTIONS]",
    .summary = "Draw a topology as SVG, or as DOT for Graphviz",
    .example = "lambdabed graph hybrid-16 --output hybrid-16.svg",
    .options = LB_TAKES(FORMAT) | LB_TAKES(OUTPUT),
    .min_operands = 1,
    .max_operands = 1,
    .act = graph,
};
