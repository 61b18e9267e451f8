#include "testbed/report/provenance.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "mpi-plugin/launch/launcher.h"
#include "topologies/model/experiment_file.h"

lb_strv lb_provenance_command(void)
{
    lb_strv command = {lb_calloc(1, sizeof(char *)), 0};
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *argument = NULL;
    for (size_t room = 0; file && getdelim(&argument, &room, '\0', file) > 0;)
        lb_strv_add(&command, "%s", argument);
    free(argument);
    if (file)
        fclose(file);
    return command;
}

/* Only what sets MPI's parameters. The rest may hold secrets, and a report gets passed on. */
static lb_strv own_parameters(void)
{
    lb_strv variables = {lb_calloc(1, sizeof(char *)), 0};
    for (char **variable = environ; *variable; variable++)
        if (lb_launchers_report_variable(*variable))
            lb_strv_add(&variables, "%s", *variable);
    return variables;
}

/* A report holds only UTF-8. A file in UTF-16 is converted to JSON, which is YAML too. */
char *lb_provenance_source(const lb_topology *topology)
{
    json_t *utf8 = json_stringn(topology->source, topology->source_size);
    json_t *settings = utf8 ? NULL : lb_topology_settings(topology);
    char *text = utf8 ? lb_strdup(json_string_value(utf8)) : json_dumps(settings, JSON_INDENT(2));
    json_decref(utf8);
    json_decref(settings);
    return text;
}

lb_provenance lb_provenance_collect(const lb_topology *topology, bool of_command,
                                    char *const *command_line)
{
    lb_strv command = {0};
    if (command_line)
        lb_strv_extend(&command, command_line);
    else if (of_command)
        command = lb_provenance_command();
    return (lb_provenance){.version = lb_strdup(LB_VERSION),
                           .topology_file = lb_provenance_source(topology),
                           .command = command,
                           .environment = of_command ? own_parameters() : (lb_strv){0}};
}
