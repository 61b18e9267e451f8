/* Paths, small files and descriptors: the short forms of what every program here does with them. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "common/descriptors.h"
#include "common/error.h"
#include "common/strv.h"

/* A path by value, so that it needs no freeing: open(lb_path_of("%s/x", folder).text, ...).
 * One that does not fit is empty, and so names no file. For other text, use lb_sprintf. */
typedef struct {
    char text[PATH_MAX];
} lb_path;

lb_path lb_path_of(const char *format, ...) LB_PRINTF(1, 2);

/* By their text alone. A folder is not under itself. */
bool lb_path_is_under(const char *path, const char *folder);

/* A file of the installed tree, such as "lib/lambdabed/x", found from the running executable.
 * The first call finds the tree. Make it before leaving a mount namespace: once that has ended, the
 * kernel gives the executable's path without its mount point. */
lb_path lb_installed(const char *relative);

bool lb_write_all(int fd, const void *data, size_t size);
bool lb_file_write(const char *path, const void *data, size_t size, lb_error *error);

/* Saves JSON so that a process that is killed leaves either the old file or the new. It releases
 * the content, which `what` names for the error. */
bool lb_file_replace_json(const char *path, json_t *content, const char *what, lb_error *error);

/* The whole of a text file, or NULL. The caller frees it. */
char *lb_file_text(const char *path, lb_error *error);

/* The last lines of a file, or "". The caller frees them. */
char *lb_file_tail(const char *path, unsigned lines);

/* The names in a folder, sorted, without those that begin with a dot. */
lb_strv lb_folder_list(const char *path);

/* Removes as much as it can, and follows neither links nor mounts. */
void lb_folder_remove(const char *path);

/* The descriptors that a program started now would inherit. The caller frees the array. */
int *lb_inherited_descriptors(size_t *count);

/* Zeroed memory, which a process that is given *fd can map too. NULL on failure. */
void *lb_shared_memory(size_t size, int *fd, lb_error *error);
