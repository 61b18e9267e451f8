#include "common/variables.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/strv.h"

void lb_variable_prepend(const char *variable, const char *item, char separator,
                         const char *fallback)
{
    const char *rest = getenv(variable);
    rest = rest && *rest ? rest : fallback;
    char *list = *rest ? lb_format("%s%c%s", item, separator, rest) : lb_strdup(item);
    bool is_first = strncmp(rest, list, strlen(item) + 1) == 0 || strcmp(rest, item) == 0;
    setenv(variable, is_first ? rest : list, true);
    free(list);
}

void lb_variables_remove(const char *const *patterns)
{
    lb_strv variables = {0}; /* a copy, since unsetenv moves the entries of environ */
    lb_strv_extend(&variables, environ);
    for (size_t i = 0; i < variables.count; i++) {
        char *variable = variables.items[i];
        const char *const *pattern = patterns;
        while (*pattern && fnmatch(*pattern, variable, FNM_EXTMATCH) != 0)
            pattern++;
        if (*pattern)
            unsetenv(strsep(&variable, "="));
    }
    lb_strv_clear(&variables);
}
