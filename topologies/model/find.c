/* Finds a topology file by its path, or by its name among the shipped ones, and loads it. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/suggest.h"
#include "topologies/model/topology.h"
#include "topologies/model/yaml/document.h"

#define EXTENSION ".yaml"

static lb_topology *load(const char *path, uint32_t max_hosts, lb_error *error)
{
    size_t size = 0;
    char *text = lb_document_load(path, "a topology", &size, error);
    lb_topology *topology =
        text ? lb_topology_parse_within(path, text, size, max_hosts, error) : NULL;
    free(text);
    return topology;
}

lb_topology *lb_topology_load(const char *path, lb_error *error)
{
    return load(path, LB_MAX_HOSTS, error);
}

static int is_topology_file(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && extension && strcmp(extension, EXTENSION) == 0;
}

json_t *lb_topology_shipped(const char *shipped_folder)
{
    json_t *names = json_array();
    struct dirent **entries = NULL;
    int count = scandir(shipped_folder, &entries, is_topology_file, versionsort);
    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        json_array_append_new(names, json_stringn(file, strlen(file) - strlen(EXTENSION)));
        free(entries[i]);
    }
    free(entries);
    return names;
}

static lb_topology *refuse_unknown(const char *name, const char *shipped_folder, lb_error *error)
{
    json_t *shipped = lb_topology_shipped(shipped_folder);
    lb_suggestion suggestion = {.typed = name};
    char list[400] = "";
    for (size_t i = 0; i < json_array_size(shipped); i++) {
        const char *known = json_string_value(json_array_get(shipped, i));
        lb_suggestion_offer(&suggestion, known);
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : " or one of ", known);
    }
    lb_error_set(error, true, "%s: no such file or shipped topology", LB_SHOWN_PATH(name));
    if (suggestion.best)
        lb_error_set(error, true, "%s; did you mean '%s'?", error->text, suggestion.best);
    else
        lb_error_set(error, true, "%s; give the path of a file%s", error->text, list);
    json_decref(shipped);
    return NULL;
}

lb_topology *lb_topology_find(const char *path_or_name, const char *shipped_folder,
                              uint32_t max_hosts, lb_error *error)
{
    struct stat status;
    bool exists = stat(path_or_name, &status) == 0;
    bool absent = !exists && errno == ENOENT;
    if (strchr(path_or_name, '/') || (exists && !S_ISDIR(status.st_mode)))
        return load(path_or_name, max_hosts, error);
    /* A folder of results that is named after a shipped topology does not hide it. */
    char *shipped = lb_format("%s/%s" EXTENSION, shipped_folder, path_or_name);
    lb_topology *topology = NULL;
    if (stat(shipped, &status) == 0)
        topology = load(shipped, max_hosts, error);
    else if (!absent)
        topology = load(path_or_name, max_hosts, error);
    else
        topology = refuse_unknown(path_or_name, shipped_folder, error);
    free(shipped);
    return topology;
}
