#include "testbed/compare/references.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "common/process.h"

#define MAX_SCRIPT_SIZE (1024 * 1024)
#define SEPARATORS " \t\r\n'\"`;|&()<>=,:"
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"

bool lb_path_is_transient(const char *path)
{
    return fnmatch("@(/proc|/sys|/dev)/*", path, FNM_EXTMATCH) == 0 || lb_state_root_holds(path);
}

static bool is_lasting_file(const char *path)
{
    struct stat status;
    return !lb_path_is_transient(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_program(const char *path)
{
    return is_lasting_file(path) && access(path, X_OK) == 0;
}

lb_path lb_reference_locate(const char *name)
{
    if (strchr(name, '/'))
        return lb_path_of("%s", is_lasting_file(name) ? name : "");
    lb_path path = lb_installed(lb_path_of("bin/%s", name).text);
    if (fnmatch("lambdabed*", name, 0) == 0 && is_program(path.text))
        return path;
    const char *search = getenv("PATH");
    char *folders = lb_strdup(search ? search : LB_SYSTEM_PATH);
    bool found = false;
    for (char *rest = folders; rest && !found;) {
        const char *folder = strsep(&rest, ":");
        path = lb_path_of("%s/%s", *folder ? folder : ".", name);
        found = is_program(path.text);
    }
    free(folders);
    return found ? path : (lb_path){""};
}

static void scan_line(const char *line, json_t *files, json_t *variables);

static void scan_script(const char *path, json_t *files, json_t *variables)
{
    FILE *script = fopen(path, "re");
    if (!script)
        return;
    char *text = lb_calloc(MAX_SCRIPT_SIZE + 1, 1);
    size_t size = fread(text, 1, 2, script);
    if (strcmp(text, "#!") == 0 || fnmatch("*.@(sh|bash|py)", path, FNM_EXTMATCH) == 0)
        size += fread(text + size, 1, MAX_SCRIPT_SIZE - size, script);
    else
        size = 0;
    fclose(script);
    for (char *rest = size ? text : NULL; rest;) {
        const char *line = strsep(&rest, "\n");
        if (line[strspn(line, " \t")] != '#')
            scan_line(line, files, variables);
    }
    free(text);
}

static void add_file(const char *name, json_t *files, json_t *variables)
{
    if (json_object_get(files, name))
        return;
    lb_path path = lb_reference_locate(name);
    if (*path.text && json_object_set_new(files, name, json_null()) == 0)
        scan_script(path.text, files, variables);
}

/* A token without a slash may name a program on the PATH, and also a file in this folder. */
static void add_token(const char *token, json_t *files, json_t *variables)
{
    add_file(token, files, variables);
    if (!strchr(token, '/'))
        add_file(lb_path_of("./%s", token).text, files, variables);
}

/* The target of a redirection is an output, and is left out. */
static void scan_line(const char *line, json_t *files, json_t *variables)
{
    for (const char *at = line; (at = strchr(at, '$'));) {
        at += at[1] == '{' ? 2 : 1;
        if (strspn(at, NAME_LETTERS) > 0 && strspn(at, "0123456789") == 0)
            json_object_setn_new(variables, at, strspn(at, NAME_LETTERS), json_null());
    }
    for (const char *at = line; *at;) {
        size_t gap = strspn(at, SEPARATORS);
        size_t length = strcspn(at + gap, SEPARATORS);
        bool is_redirection = memchr(at, '>', gap);
        if (length > 0 && !is_redirection)
            add_token(lb_path_of("%.*s", (int)length, at + gap).text, files, variables);
        at += gap + length;
    }
}

void lb_references_find(const char *argument, json_t *files, json_t *variables)
{
    add_token(argument, files, variables);
    scan_line(argument, files, variables);
}
