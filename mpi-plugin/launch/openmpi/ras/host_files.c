#include "mpi-plugin/launch/openmpi/ras/host_files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/strv.h"

#define MAX_FILE_SIZE (4 * 1024 * 1024)

static char *read_text(const char *path, lb_error *error)
{
    char *text = lb_calloc(MAX_FILE_SIZE + 2, 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
    bool ok = false;
    if (!file || ferror(file))
        lb_bad_input(error, "cannot read the hosts in %s: %s", LB_SHOWN_PATH(path),
                     strerror(errno));
    else if (size > MAX_FILE_SIZE)
        lb_bad_input(error, "%s is over the limit of 4 MiB for a list of hosts",
                     LB_SHOWN_PATH(path));
    else if (strlen(text) < size)
        lb_bad_input(error, "%s is in UTF-16, or is no text; save it as UTF-8",
                     LB_SHOWN_PATH(path));
    else
        ok = true;
    if (file)
        fclose(file);
    if (!ok)
        free(text);
    return ok ? text : NULL;
}

static const char *text_of(const char *path, lb_error *error)
{
    static lb_strv paths;
    static lb_strv texts;
    for (size_t i = 0; i < paths.count; i++)
        if (strcmp(paths.items[i], path) == 0)
            return texts.items[i];
    char *text = read_text(path, error);
    if (!text)
        return NULL;
    lb_strv_add(&paths, "%s", path);
    lb_strv_add(&texts, "%s", text);
    free(text);
    return texts.items[texts.count - 1];
}

static char *save_copy(const char *text, const char *folder, lb_error *error)
{
    char *path = lb_format("%s/hosts-XXXXXX", folder);
    int fd = mkstemp(path);
    bool saved = (fd >= 0 && dprintf(fd, "%s", text) >= 0) ||
                 lb_fail(error, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    if (!saved)
        free(path);
    return saved ? path : NULL;
}

bool lb_host_file_replace(lb_host_rules *rules, char **path, const char *folder, lb_error *error)
{
    const char *text = text_of(*path, error);
    char *rewritten = text ? lb_host_file_rewrite(rules, *path, text, error) : NULL;
    char *copy = rewritten ? save_copy(rewritten, folder, error) : NULL;
    free(rewritten);
    if (copy) {
        free(*path);
        *path = copy;
    }
    return copy;
}
