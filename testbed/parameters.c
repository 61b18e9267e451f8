/* The names of MCA parameters, from ompi_info. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/suggest.h"
#include "testbed/child.h"
#include "testbed/files.h"
#include "testbed/openmpi.h"
#include "testbed/process.h"

/* Open MPI splits its path at spaces, which ours may contain. */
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

/* Lines are mca:FRAMEWORK:COMPONENT:param:NAME:value:... */
static const lb_words *known_names(void)
{
    static lb_words names;
    pid_t pid = -1;
    FILE *listing = names.count ? NULL : start_listing(&pid);
    char *line = NULL;
    for (size_t room = 0; listing && getline(&line, &room, listing) > 0;) {
        char name[128];
        int end = 0;
        if (sscanf(line, "mca:%*[^:]:%*[^:]:param:%127[^:]:value:%n", name, &end) == 1 && end)
            lb_words_add(&names, "%s", name);
    }
    free(line);
    if (listing)
        fclose(listing);
    if (pid > 0)
        lb_child_wait(pid);
    return &names;
}

bool lb_openmpi_check_parameter(const char *name, lb_error *error)
{
    const lb_words *names = known_names();
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    const char *closest = lb_suggest(name, (const char *const *)names->items, names->count);
    return closest
               ? lb_refuse(error, "ompi_info lists no such parameter, but one called %s", closest)
               : lb_refuse(error, "ompi_info lists no such parameter");
}
