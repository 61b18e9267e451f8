/* Changes to this process's environment, which the programs that it starts inherit. */
#pragma once

/* Puts an item at the head of a variable's list, unless it is there already. A variable that is not
 * set, or is empty, counts as having the value `fallback`. */
void lb_variable_prepend(const char *variable, const char *item, char separator,
                         const char *fallback);

/* Removes each variable whose "NAME=VALUE" matches one of these extended fnmatch patterns. The list
 * ends with NULL. */
void lb_variables_remove(const char *const *patterns);
