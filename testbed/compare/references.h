/* The files and variables that a command names, also in the scripts that it names. Nothing is
 * expanded or run, so this finds some words that are only text, and misses names that are made up
 * while the command runs. The ranks' own records make up for the latter. */
#pragma once

#include "common/files.h"

/* Adds keys to the objects `files` and `variables`, from an array of words. */
void lb_references_find(const json_t *words, json_t *files, json_t *variables);

/* A file's name has a slash, or else is that of a program on a cluster's PATH. Returns its path,
 * which is empty unless it is a regular file that can outlast a run. */
lb_path lb_reference_locate(const char *name);

/* Whether a path is the kernel's or a cluster's own. */
bool lb_path_is_transient(const char *path);
