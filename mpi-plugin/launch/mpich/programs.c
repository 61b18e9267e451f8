/* Tells whether a command line starts an MPICH program, without running it.
 *
 * The programs among its words decide, by the libraries that the loader would give them. If none of
 * them uses an MPI, those that its scripts name do, and then the mpi4py of a Python among them. A
 * wrong answer gives no wrong result, since each MPI's launch refuses the ranks of the other. */
#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/child.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/process.h"
#include "mpi-plugin/launch/mpich/mpich.h"

#define SEPARATORS " \t\r\n;|&()<>'\"`=,[]!"
#define MAX_SCRIPT (64 * 1024)
#define MAX_FILES 64
#define MAX_DEPTH 3 /* of scripts that name scripts */

/* Finding a submodule imports only its package, which does not load MPI. */
#define FIND_MPI4PY                                                                                \
    "import importlib.util; print(end=importlib.util.find_spec('mpi4py.MPI').origin)"

typedef enum {
    USES_MPICH = 1,
    USES_OPEN_MPI = 2,
} mpi_set;

typedef struct {
    lb_strv files;             /* all so far */
    lb_strv programs, scripts; /* those of them that are yet to be looked at */
    lb_path python;
    const char *folder; /* the ranks', or NULL */
} search;

/* With that variable set to 1. The caller frees it. */
static char *output_of(char *const *command, const char *variable)
{
    int output = lb_child_file("", 0);
    pid_t child = output < 0 ? -1 : fork();
    if (child == 0) {
        int nothing = open("/dev/null", O_RDWR);
        dup2(nothing, STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        dup2(nothing, STDERR_FILENO);
        setenv(variable, "1", true);
        lb_execute(command);
    }
    if (child > 0)
        lb_child_wait(child);
    char *text = lb_file_text(lb_path_of("/dev/fd/%d", output).text, &(lb_error){0});
    lb_close(&output);
    return text ? text : lb_strdup("");
}

/* Empties the list. It asks this process's own loader, since ldd also tries those of other
 * processors, which would leave the clock. */
static mpi_set used_by(lb_strv *programs)
{
    Dl_info loader = {0};
    dladdr((void *)getauxval(AT_BASE), &loader); // NOLINT(performance-no-int-to-ptr)
    mpi_set used = 0;
    for (size_t i = 0; i < programs->count; i++) {
        char *libraries = output_of((char *[]){(char *)loader.dli_fname, programs->items[i], NULL},
                                    "LD_TRACE_LOADED_OBJECTS");
        if (strstr(libraries, "\tlibmpi.so.40 "))
            used |= USES_OPEN_MPI;
        if (strstr(libraries, "\tlibmpich.so.12 ") || strstr(libraries, "\tlibmpi.so.12 "))
            used |= USES_MPICH;
        free(libraries);
    }
    lb_strv_clear(programs);
    return used;
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool locate(const search *self, const char *word, lb_path *path)
{
    *path = lb_path_of("%s/%s", self->folder ? self->folder : ".", word);
    if (*word == '/')
        *path = lb_path_of("%s", word);
    const char *folders = strchr(word, '/') ? NULL : getenv("PATH");
    for (const char *rest = folders; rest && *rest && !is_file(path->text); rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        *path = lb_path_of("%.*s/%s", length, rest, word);
        rest += length;
    }
    return is_file(path->text);
}

static size_t read_start(const char *path, char *text, size_t room)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, room);
    lb_close(&fd);
    return size < 0 ? 0 : (size_t)size;
}

static void add_word(search *self, const char *word)
{
    lb_path path;
    if (self->files.count == MAX_FILES || !locate(self, word, &path))
        return;
    for (size_t i = 0; i < self->files.count; i++)
        if (strcmp(self->files.items[i], path.text) == 0)
            return;
    char start[4] = "";
    read_start(path.text, start, sizeof start);
    bool is_program = memcmp(start, "\177ELF", sizeof start) == 0;
    if (!is_program && memcmp(start, "#!", 2) != 0 &&
        fnmatch("*.@(sh|py)", word, FNM_EXTMATCH) != 0)
        return;
    lb_strv_add(&self->files, "%s", path.text);
    lb_strv_add(is_program ? &self->programs : &self->scripts, "%s", path.text);
    if (!*self->python.text && fnmatch("python*([0-9.])", basename(path.text), FNM_EXTMATCH) == 0)
        self->python = path;
}

/* Comments are left out, but for the line that names the interpreter. */
static void add_text(search *self, char *text)
{
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        line += strspn(line, " \t");
        if (line[0] == '#' && line[1] != '!')
            continue;
        for (const char *word = NULL; (word = strsep(&line, SEPARATORS));)
            if (*word)
                add_word(self, word);
    }
}

static void open_scripts(search *self)
{
    lb_strv scripts = self->scripts;
    self->scripts = (lb_strv){0};
    char *text = lb_malloc(MAX_SCRIPT + 1);
    for (size_t i = 0; i < scripts.count; i++) {
        text[read_start(scripts.items[i], text, MAX_SCRIPT)] = '\0';
        add_text(self, text);
    }
    free(text);
    lb_strv_clear(&scripts);
}

static mpi_set used_by_mpi4py(search *self)
{
    char *module = output_of((char *[]){self->python.text, "-c", FIND_MPI4PY, NULL},
                             "PYTHONDONTWRITEBYTECODE");
    if (*module)
        lb_strv_add(&self->programs, "%s", module);
    free(module);
    return used_by(&self->programs);
}

bool lb_mpich_is_named(char *const *arguments)
{
    search self = {0};
    for (char *const *word = arguments; *word; word++) {
        if (fnmatch("-?(-)wd?(ir)", *word, FNM_EXTMATCH) == 0)
            self.folder = word[1];
        add_word(&self, *word);
    }
    mpi_set used = used_by(&self.programs);
    for (char *const *word = arguments; *word && !used; word++) {
        char *text = lb_strdup(*word); /* as for sh -c */
        add_text(&self, text);
        free(text);
    }
    for (int depth = 0; depth < MAX_DEPTH && !used; depth++) {
        open_scripts(&self);
        used = used_by(&self.programs);
    }
    if (!used && *self.python.text)
        used = used_by_mpi4py(&self);
    lb_strv_clear(&self.files);
    lb_strv_clear(&self.scripts);
    return used == USES_MPICH;
}
