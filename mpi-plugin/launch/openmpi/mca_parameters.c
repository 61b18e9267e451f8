/* Checks the names and values of MCA parameters against ompi_info's list. Open MPI itself ignores a
 * name that it does not know, so an experiment that varied one would compare equal runs. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/child.h"
#include "common/files.h"
#include "common/printable.h"
#include "common/process.h"
#include "common/suggest.h"
#include "mpi-plugin/launch/openmpi/openmpi.h"

/* Open MPI splits its search path at spaces, which the path of our plugins may contain. So their
 * folder is named as the working directory. */
static FILE *start_listing(pid_t *pid)
{
    int ends[2];
    if (pipe(ends) < 0)
        return NULL;
    if ((*pid = fork()) == 0) {
        dup2(ends[1], STDOUT_FILENO);
        if (chdir(lb_installed(LB_PRIVATE_DIR "/openmpi").text) < 0)
            _exit(LB_EXIT_OWN_FAILURE);
        setenv("OMPI_MCA_mca_base_component_path", "/proc/self/cwd:" LB_OPENMPI_COMPONENTS, true);
        unsetenv("OMPI_MCA_btl");
        lb_execute((char *[]){"ompi_info", "--all", "--parsable", NULL});
    }
    close(ends[1]);
    return fdopen(ends[0], "r");
}

typedef struct {
    lb_strv all, numbers;
} parameter_names;

/* Lines are mca:FRAMEWORK:COMPONENT:param:NAME:FIELD:..., and a type follows its enumerators. */
static const parameter_names *known_names(void)
{
    static parameter_names names;
    pid_t pid = -1;
    FILE *listing = names.all.count ? NULL : start_listing(&pid);
    char *line = NULL;
    bool enumerated = false;
    for (size_t room = 0; listing && getline(&line, &room, listing) > 0;) {
        char name[128];
        char field[32];
        if (sscanf(line, "mca:%*[^:]:%*[^:]:param:%127[^:]:%31[^\n]", name, field) != 2)
            continue;
        bool begins = fnmatch("value:*", field, 0) == 0;
        enumerated = !begins && (enumerated || fnmatch("enumerator:*", field, 0) == 0);
        if (begins)
            lb_strv_add(&names.all, "%s", name);
        if (!enumerated && fnmatch("type:@(*int*|*long|size_t)", field, FNM_EXTMATCH) == 0)
            lb_strv_add(&names.numbers, "%s", name);
    }
    free(line);
    if (listing)
        fclose(listing);
    if (pid > 0)
        lb_child_wait(pid);
    return &names;
}

bool lb_openmpi_check_parameter_name(const char *name, lb_error *error)
{
    const lb_strv *names = &known_names()->all;
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    const char *closest = lb_suggest(name, (const char *const *)names->items, names->count);
    return closest ? lb_bad_input(error, "ompi_info lists no such parameter, but one called %s",
                                  closest)
                   : lb_bad_input(error, "ompi_info lists no such parameter");
}

bool lb_openmpi_check_parameter_value(const char *name, const char *value, lb_error *error)
{
    const lb_strv *names = &known_names()->numbers;
    bool fits =
        fnmatch("?(-)@(+([0-9])|0x+([0-9a-f]))?([kmg])", value, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    for (size_t i = 0; i < names->count && !fits; i++)
        if (strcmp(names->items[i], name) == 0)
            return lb_bad_input(error,
                                "'%s' is no whole number; write one, with k, m or g if you like",
                                LB_SHOWN(value));
    return true;
}
