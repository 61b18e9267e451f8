#include "testbed/compare/mca.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

#define RANK_FRAMEWORKS "@(btl|pml|mtl|osc|coll|io|fcoll|fs|fbtl|sharedfp|topo)?(_*)"
#define MCA_OPTION "-?(-)?(g)mca"

/* An argument may be a whole line for a shell, so the command is split again. */
bool lb_mca_is_set_by(const lb_strv *command, const char *parameter)
{
    char *line = lb_strv_join(command->items, " ");
    char *assignment = lb_format(LB_MCA_VARIABLE_PREFIX "%s=", parameter);
    bool sets = strstr(line, assignment);
    const char *previous = "";
    for (char *rest = line, *token = NULL; (token = strsep(&rest, " \t\n\\'\""));) {
        sets |= strcmp(token, parameter) == 0 && fnmatch(MCA_OPTION, previous, FNM_EXTMATCH) == 0;
        previous = *token ? token : previous;
    }
    free(assignment);
    free(line);
    return sets;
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
