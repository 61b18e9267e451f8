/* Runs `lambdabed` again as a child. Verbs that are made of other verbs, such as `compare` and
 * `check`, do so to measure exactly what a user would. */
#pragma once

#include <sys/types.h>

#include "common/strv.h"

/* `arguments` follow the program's name. The three descriptors become its input, output and errors;
 * -1 is nothing for the first, and ours for the others. It is ended if this process dies. */
pid_t lb_child_start(const lb_strv *arguments, const int fds[3], lb_error *error);

/* Returns its exit status, as a shell would give it. */
int lb_child_wait(pid_t pid);

/* A file in memory with this content, which children inherit and can name as /dev/fd/N; or -1. */
int lb_child_file(const char *content, size_t size);

#define LB_MAX_OUTPUT (16 * 1024 * 1024)

typedef struct {
    int status;
    char *output, *errors; /* the last LB_MAX_OUTPUT bytes of each, with spaces for zero bytes */
} lb_child_result;

/* A child whose output is being kept. */
typedef struct {
    pid_t pid;
    int output, errors;
} lb_child;

/* Runs in the child, before the program. If it fails, the child prints the error and exits. */
typedef bool lb_child_preparation(void *context, lb_error *error);

/* The preparation may be NULL. Once the child has been waited for, the second gives its result. */
bool lb_child_begin(const lb_strv *arguments, lb_child_preparation *prepare, void *context,
                    lb_child *child, lb_error *error);
lb_child_result lb_child_end(lb_child *child, int status);

/* Runs it to its end. Clear the result afterwards, also on failure. */
bool lb_child_run(const lb_strv *arguments, lb_child_result *result, lb_error *error);

/* The same for a verb that takes --report and then a command. *report is NULL if it wrote none. */
bool lb_child_report(const lb_strv *arguments, char *const *command, lb_child_result *result,
                     json_t **report, lb_error *error);
void lb_child_clear(lb_child_result *result);

/* The last so many lines of a text. */
const char *lb_last_lines(const char *text, unsigned lines);
