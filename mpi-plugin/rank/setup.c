#include "mpi-plugin/rank/setup.h"

#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>

#include "common/abi/job_log.h"
#include "common/memory.h"

static void add_file(json_t *files, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    if (realpath(name, path) && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        json_array_append_new(files, json_string(path));
}

static int add_library(struct dl_phdr_info *object, size_t size, void *files)
{
    (void)size;
    add_file(files, object->dlpi_name);
    return 0;
}

/* Null if the file has been removed or replaced since the rank began. */
static json_t *program(void)
{
    char path[PATH_MAX];
    return realpath("/proc/self/exe", path) ? json_string(path) : json_null();
}

/* The files that the command line names, such as an interpreter's script, and inputs. */
static json_t *files_in_arguments(void)
{
    json_t *files = json_array();
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    for (size_t room = 0; arguments && getdelim(&word, &room, '\0', arguments) > 0;) {
        add_file(files, word);
        if (strchr(word, '='))
            add_file(files, strchr(word, '=') + 1);
    }
    free(word);
    if (arguments)
        fclose(arguments);
    return files;
}

void lb_rank_setup_record(uint32_t job, uint32_t rank, const lb_setup_source *source)
{
    const char *requested = getenv(LB_JOB_LOG_SETUP_VARIABLE);
    if (!requested)
        return;
    json_t *parameters = json_object();
    char *names = lb_strdup(requested);
    for (char *rest = names, *name = NULL; (name = strsep(&rest, ","));)
        if (*name)
            json_object_set_new(parameters, name, source->parameter(name));
    free(names);
    json_t *libraries = json_array();
    dl_iterate_phdr(add_library, libraries);
    lb_job_log_record(job, rank,
                      json_pack("{s{so* so so so so so}}", "setup", "program", program(),
                                "libraries", libraries, "arguments", files_in_arguments(),
                                "parameter_files", source->parameter_files(), "btls",
                                source->btls(), "parameters", parameters));
}
