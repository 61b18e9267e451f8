#include "testbed/compare/dependencies.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "testbed/compare/references.h"
#include "testbed/compare/results.h"

/* These act on a job whether or not the command names them. */
#define AMBIENT_VARIABLES                                                                          \
    "@(OMPI_MCA_*|PMIX_MCA_*|OMP_*|UCX_*|FI_*|LD_PRELOAD|LD_LIBRARY_PATH|PYTHONPATH|LAMBDABED_"    \
    "DATAPATH)"
/* These differ from one terminal to the next. What PATH leads to is recorded instead. */
#define SESSION_VARIABLES "@(_|PATH|PWD|OLDPWD|SHLVL|TERM|TMPDIR|DISPLAY|SSH_*|SUDO_*|XDG_*)"

static bool is_ambient(const char *variable)
{
    return fnmatch(AMBIENT_VARIABLES, variable, FNM_EXTMATCH) == 0;
}

static json_t *digest_text(XXH128_hash_t hash)
{
    return json_sprintf("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

/* Null for a file that is not there to be read. */
static json_t *file_digest(const char *name)
{
    int fd = open(lb_reference_locate(name).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return json_null();
    XXH3_state_t *state = XXH3_createState();
    XXH3_128bits_reset(state);
    char block[65536];
    for (ssize_t got = 0; (got = read(fd, block, sizeof block)) > 0;)
        XXH3_128bits_update(state, block, (size_t)got);
    json_t *digest = digest_text(XXH3_128bits_digest(state));
    XXH3_freeState(state);
    close(fd);
    return digest;
}

/* Null if it is unset. Any but an ambient one may hold a secret, and results get passed on. */
static json_t *variable_value(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        return json_null();
    return is_ambient(name) ? lb_bytes_to_json(value)
                            : digest_text(XXH3_128bits(value, strlen(value)));
}

static json_t *ambient_variables(void)
{
    json_t *variables = json_object();
    for (char **entry = environ; *entry; entry++) {
        lb_path name = lb_path_of("%.*s", (int)strcspn(*entry, "="), *entry);
        if (is_ambient(name.text))
            json_object_set_new(variables, name.text, variable_value(name.text));
    }
    return variables;
}

json_t *lb_dependencies_new(void)
{
    return json_pack("{so s{} s{} s{}}", "variables", ambient_variables(), "files", "outputs",
                     "variants");
}

static json_t *part_of(const json_t *results, const char *key)
{
    return json_object_get(json_object_get(results, "dependencies"), key);
}

/* Releases `now`. */
static bool is_unchanged(const char *kind, const char *name, const json_t *then, json_t *now,
                         lb_error *error)
{
    bool same = json_equal(then, now);
    if (!same)
        lb_bad_input(error, "the %s %s %s", kind, LB_SHOWN_PATH(name),
                     json_is_null(now)    ? "is gone"
                     : json_is_null(then) ? "is new"
                                          : "has changed");
    json_decref(now);
    return same;
}

static bool check_variables(const json_t *results, lb_error *error)
{
    json_t *names = ambient_variables();
    json_object_update(names, part_of(results, "variables"));
    bool same = true;
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (names, name, value) {
        const json_t *then = json_object_get(part_of(results, "variables"), name);
        same = same && is_unchanged("variable", name, then ? then : json_null(),
                                    variable_value(name), error);
    }
    json_decref(names);
    return same;
}

bool lb_dependencies_check(const json_t *results, lb_error *error)
{
    if (!json_is_object(part_of(results, "variables")) ||
        !json_is_object(part_of(results, "files")) ||
        !json_is_object(part_of(results, "outputs")) ||
        !json_is_object(part_of(results, "variants")))
        return lb_bad_input(error, "it does not record which programs and settings its runs had");
    if (strcmp(lb_json_text(results, "version"), LB_VERSION) != 0)
        return lb_bad_input(error, "its runs are of lambdabed %s, and this is " LB_VERSION,
                            LB_SHOWN(lb_json_text(results, "version")));
    if (!check_variables(results, error))
        return false;
    const char *name = NULL;
    const json_t *digest = NULL;
    json_object_foreach (part_of(results, "files"), name, digest)
        if (!is_unchanged("file", name, digest, file_digest(name), error))
            return false;
    return true;
}

static const json_t *variant_of(const json_t *results, size_t run)
{
    return json_array_get(lb_results_variants(results), lb_results_turn(results, run));
}

static lb_time nanoseconds(struct timespec time)
{
    return time.tv_sec * LB_SECOND + time.tv_nsec;
}

json_t *lb_dependencies_snapshot(const json_t *results, size_t run)
{
    json_t *words = json_deep_copy(json_object_get(json_object_get(results, "experiment"), "run"));
    json_t *set = json_object_get(variant_of(results, run), "set");
    json_t *files = json_object();
    json_t *named = json_object();
    json_t *variables = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (set, key, value)
        json_array_append(words, value);
    json_array_append_new(words, json_string("lambdabed"));
    lb_references_find(words, files, named);
    json_object_foreach (named, key, value)
        if (fnmatch(SESSION_VARIABLES, key, FNM_EXTMATCH) != 0 &&
            !json_object_get(set, lb_path_of("env.%s", key).text))
            json_object_set_new(variables, key, variable_value(key));
    json_decref(words);
    json_decref(named);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return json_pack("{so so sI}", "files", files, "variables", variables, "at",
                     (json_int_t)nanoseconds(now));
}

typedef struct {
    json_t *files, *outputs; /* of the results */
    json_t *programs;        /* of this run */
    lb_time began;
} intake;

/* Starting a cluster takes far longer than a tick of the clock that stamps files. */
static bool was_written(const intake *run, const char *name)
{
    lb_path path = lb_reference_locate(name);
    struct stat file;
    struct stat link;
    return stat(path.text, &file) < 0 || lstat(path.text, &link) < 0 ||
           nanoseconds(file.st_ctim) >= run->began || nanoseconds(link.st_ctim) >= run->began;
}

static void add_file(const intake *run, const char *name)
{
    if (json_object_get(run->files, name) || json_object_get(run->outputs, name))
        return;
    if (was_written(run, name))
        json_object_set_new(run->outputs, name, json_true());
    else
        json_object_set_new(run->files, name, file_digest(name));
}

static void add_program(const intake *run, const char *name, bool is_library)
{
    add_file(run, name);
    if (!is_library || json_object_get(run->outputs, name))
        json_object_set_new(run->programs, name, file_digest(name));
}

/* The set of the files of one kind that any rank has recorded. Those under this folder are named
 * from here, so that it can be moved. */
static json_t *recorded(const json_t *report, const char *kind)
{
    json_t *names = json_object();
    char *folder = getcwd(NULL, 0);
    lb_path here = lb_path_of("%s/", folder ? folder : ".");
    free(folder);
    size_t index = 0;
    size_t inner = 0;
    const json_t *job = NULL;
    const json_t *rank = NULL;
    json_array_foreach (json_object_get(report, "jobs"), index, job)
        json_array_foreach (json_object_get(job, "ranks"), inner, rank) {
            const json_t *paths = json_object_get(json_object_get(rank, "setup"), kind);
            for (size_t i = 0; i < (json_is_array(paths) ? json_array_size(paths) : 1); i++) {
                const char *path =
                    json_string_value(json_is_array(paths) ? json_array_get(paths, i) : paths);
                if (!path || !*path || lb_path_is_transient(path))
                    continue;
                size_t skip = strncmp(path, here.text, strlen(here.text)) ? 0 : strlen(here.text);
                json_object_set_new(
                    names, lb_path_of("%s%s", path[skip] == '/' ? "" : "./", path + skip).text,
                    json_true());
            }
        }
    return names;
}

static void add_files(const intake *run, const json_t *snapshot, const json_t *report)
{
    json_t *programs = recorded(report, "program");
    json_t *libraries = recorded(report, "libraries");
    json_t *data = recorded(report, "arguments");
    json_t *parameters = recorded(report, "parameter_files");
    json_object_update(data, json_object_get(snapshot, "files"));
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (programs, name, value)
        add_program(run, name, false);
    json_object_foreach (libraries, name, value)
        add_program(run, name, true);
    json_object_foreach (data, name, value)
        add_file(run, name);
    json_object_foreach (parameters, name, value) {
        if (*lb_reference_locate(name).text)
            add_file(run, name);
        else if (!json_object_get(run->files, name))
            json_object_set_new(run->files, name, json_null());
    }
    json_decref(programs);
    json_decref(libraries);
    json_decref(data);
    json_decref(parameters);
}

static bool kept_programs(const json_t *report, lb_error *error)
{
    size_t index = 0;
    size_t inner = 0;
    const json_t *job = NULL;
    const json_t *rank = NULL;
    json_array_foreach (json_object_get(report, "jobs"), index, job)
        json_array_foreach (json_object_get(job, "ranks"), inner, rank)
            if (json_is_null(json_object_get(json_object_get(rank, "setup"), "program")))
                return lb_bad_input(error, "a program was replaced or removed while it ran");
    return true;
}

/* By content, for a program may be built in a new folder each time. */
static const char *stranger_among(json_t *programs, json_t *others)
{
    const char *name = NULL;
    const char *other = NULL;
    const json_t *digest = NULL;
    const json_t *known = NULL;
    json_object_foreach (programs, name, digest) {
        bool found = false;
        json_object_foreach (others, other, known)
            found |= json_equal(digest, known);
        if (!found)
            return name;
    }
    return NULL;
}

static bool ran_as_before(const json_t *now, const json_t *then, lb_error *error)
{
    const char *program =
        stranger_among(json_object_get(now, "programs"), json_object_get(then, "programs"));
    if (program)
        return lb_bad_input(error, "the program %s is not one that this variant ran before",
                            LB_SHOWN_PATH(program));
    return strcmp(lb_json_text(now, "datapath"), lb_json_text(then, "datapath")) == 0 ||
           lb_bad_input(error, "the datapath was %s and is now %s",
                        LB_SHOWN(lb_json_text(then, "datapath")), lb_json_text(now, "datapath"));
}

bool lb_dependencies_add(json_t *results, size_t run, const json_t *snapshot, const json_t *report,
                         lb_error *error)
{
    const char *variant = lb_json_text(variant_of(results, run), "name");
    const json_t *then = json_object_get(part_of(results, "variants"), variant);
    json_t *now = json_pack("{s{} ss}", "programs", "datapath", lb_json_text(report, "datapath"));
    add_files(&(intake){part_of(results, "files"), part_of(results, "outputs"),
                        json_object_get(now, "programs"), lb_json_integer(snapshot, "at")},
              snapshot, report);
    json_object_update_missing(part_of(results, "variables"),
                               json_object_get(snapshot, "variables"));
    bool failed = lb_run_has_failed(json_array_get(json_object_get(results, "runs"), run));
    bool same = kept_programs(report, error) && lb_dependencies_check(results, error) &&
                (!then || failed || ran_as_before(now, then, error));
    if (!then && !failed && json_object_size(json_object_get(now, "programs")) > 0)
        json_object_set(part_of(results, "variants"), variant, now);
    json_decref(now);
    return same;
}
