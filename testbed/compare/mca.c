#include "testbed/compare/mca.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/text.h"

#define RANK_FRAMEWORKS "@(btl|pml|mtl|osc|coll|io|fcoll|fs|fbtl|sharedfp|topo)?(_*)"
#define SEPARATORS " \t\n\\'\""
#define MCA_OPTION "-?(-)?(g)mca"
#define JOB_COMMAND "?(*[/&|(])@(mpirun|mpiexec|submit)?(.*)"

/* An argument may be a whole line for a shell, so the command is split again. */
bool lb_mca_is_set_by(const lb_strv *command, const char *parameter)
{
    char *line = lb_strv_join(command->items, " ");
    char *assignment = lb_format(LB_MCA_VARIABLE_PREFIX "%s=", parameter);
    bool sets = strstr(line, assignment);
    const char *previous = "";
    for (char *rest = line, *token = NULL; (token = strsep(&rest, SEPARATORS));) {
        sets |= strcmp(token, parameter) == 0 && fnmatch(MCA_OPTION, previous, FNM_EXTMATCH) == 0;
        previous = *token ? token : previous;
    }
    free(assignment);
    free(line);
    return sets;
}

/* Whether the parameter is set for each job of the command, and only to such values. */
static bool is_always(const lb_strv *command, const char *parameter, const char *pattern)
{
    lb_text variable = lb_sprintf(LB_MCA_VARIABLE_PREFIX "%s", parameter);
    char *line = lb_strv_join(command->items, " ");
    const char *ambient = getenv(variable.text);
    size_t settings = 0;
    size_t matches = 0;
    size_t jobs = 0;
    const char *previous = "";
    bool is_value = false;
    for (char *rest = line, *token = NULL; (token = strsep(&rest, SEPARATORS "=;"));) {
        if (!*token)
            continue;
        jobs += fnmatch(JOB_COMMAND, token, FNM_EXTMATCH) == 0;
        settings += is_value;
        matches += is_value && fnmatch(pattern, token, FNM_EXTMATCH) == 0;
        is_value =
            strcmp(token, variable.text) == 0 ||
            (strcmp(token, parameter) == 0 && fnmatch(MCA_OPTION, previous, FNM_EXTMATCH) == 0);
        previous = token;
    }
    free(line);
    return matches == settings &&
           (settings >= MAX(jobs, 1) || (ambient && fnmatch(pattern, ambient, FNM_EXTMATCH) == 0));
}

bool lb_mca_fixes_codec(const lb_strv *command)
{
    return is_always(command, "btl_lambda_compress", "!(auto|*[!a-z0-9]*|+([0-9]))") ||
           is_always(command, "btl", "+(self|sm|tcp|vader|,)");
}

bool lb_mca_acts_in_ranks(const char *parameter)
{
    return fnmatch(RANK_FRAMEWORKS, parameter, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

char *lb_mca_btl_of(const char *parameter)
{
    if (fnmatch("btl_!(base_*)", parameter, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        return NULL;
    const char *btl = parameter + strlen("btl_");
    return lb_format("%.*s", (int)strcspn(btl, "_"), btl);
}
