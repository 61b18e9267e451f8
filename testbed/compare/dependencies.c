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
#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "testbed/compare/mca.h"
#include "testbed/compare/references.h"

/* These act on a job whether or not the command names them. */
#define AMBIENT_VARIABLES                                                                          \
    "@(" LB_MCA_VARIABLES                                                                          \
    "|OMP_*|UCX_*|FI_*|LD_PRELOAD|LD_LIBRARY_PATH|PYTHONPATH|LAMBDABED_DATAPATH)"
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

/* Null if it is unset. Results get passed on, so a variable that may hold a secret gets a digest.
 */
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
        char *name = lb_format("%.*s", (int)strcspn(*entry, "="), *entry);
        if (is_ambient(name))
            json_object_set_new(variables, name, variable_value(name));
        free(name);
    }
    return variables;
}

lb_dependencies *lb_dependencies_new(void)
{
    lb_dependencies *dependencies = lb_malloc(sizeof *dependencies);
    *dependencies =
        (lb_dependencies){ambient_variables(), json_object(), json_object(), json_object()};
    return dependencies;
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

/* An ambient variable that was not recorded was unset. */
static bool check_variables(json_t *recorded, lb_error *error)
{
    json_t *names = ambient_variables();
    json_object_update(names, recorded);
    bool same = true;
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (names, name, value) {
        const json_t *then = json_object_get(recorded, name);
        same = same && is_unchanged("variable", name, then ? then : json_null(),
                                    variable_value(name), error);
    }
    json_decref(names);
    return same;
}

bool lb_dependencies_check(const lb_results *results, lb_error *error)
{
    const lb_dependencies *recorded = results->dependencies;
    if (!recorded || !json_is_object(recorded->variables) || !json_is_object(recorded->files) ||
        !json_is_object(recorded->outputs) || !json_is_object(recorded->variants))
        return lb_bad_input(error, "it does not record which programs and settings its runs had");
    if (strcmp(results->version, LB_VERSION) != 0)
        return lb_bad_input(error, "its runs are of lambdabed %s, and this is " LB_VERSION,
                            LB_SHOWN(results->version));
    if (!check_variables(recorded->variables, error))
        return false;
    const char *name = NULL;
    const json_t *digest = NULL;
    json_object_foreach (recorded->files, name, digest)
        if (!is_unchanged("file", name, digest, file_digest(name), error))
            return false;
    return true;
}

static bool sets_variable(const lb_variant *variant, const char *name)
{
    char *key = lb_format(LB_VARIABLE_KEY_PREFIX "%s", name);
    json_t *settings = lb_variant_settings(variant);
    bool sets = json_object_get(settings, key);
    json_decref(settings);
    free(key);
    return sets;
}

lb_dependency_snapshot lb_dependency_snapshot_take(const lb_results *results, size_t number)
{
    const lb_variant *variant = lb_results_variant(results, number);
    lb_dependency_snapshot snapshot = {.files = json_object(), .variables = json_object()};
    json_t *variables = json_object();
    const char *key = NULL;
    const json_t *value = NULL;
    for (size_t i = 0; i < results->experiment.run.count; i++)
        lb_references_find(results->experiment.run.items[i], snapshot.files, variables);
    json_object_foreach (variant->set, key, value)
        if (json_is_string(value))
            lb_references_find(json_string_value(value), snapshot.files, variables);
    lb_references_find("lambdabed", snapshot.files, variables);
    json_object_foreach (variables, key, value)
        if (fnmatch(SESSION_VARIABLES, key, FNM_EXTMATCH) != 0 && !sets_variable(variant, key))
            json_object_set_new(snapshot.variables, key, variable_value(key));
    json_decref(variables);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snapshot.taken = lb_time_of(&now);
    return snapshot;
}

void lb_dependency_snapshot_clear(lb_dependency_snapshot *snapshot)
{
    json_decref(snapshot->files);
    json_decref(snapshot->variables);
    json_decref(snapshot->seen);
    free(snapshot->private_files);
    *snapshot = (lb_dependency_snapshot){0};
}

json_t *lb_dependency_digests(const lb_results *results, size_t number)
{
    lb_dependency_snapshot snapshot = lb_dependency_snapshot_take(results, number);
    json_t *digests = json_object();
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (snapshot.files, name, value)
        json_object_set_new(digests, name, file_digest(name));
    lb_dependency_snapshot_clear(&snapshot);
    return digests;
}

/* What must be the same in all runs of one variant, and may differ between variants. */
typedef struct {
    json_t *programs; /* from name to digest */
    char *datapath;
} variant_platform;

// clang-format off
static const lb_record_type platform_type = LB_RECORD_TYPE(variant_platform,
    LB_FIELD(variant_platform, programs),
    LB_FIELD(variant_platform, datapath));
// clang-format on

typedef struct {
    lb_dependencies *dependencies;
    json_t *programs; /* of this run's platform */
    const lb_dependency_snapshot *snapshot;
} file_collector;

/* The name under which the file is found as the run left it. */
static lb_path as_left(const file_collector *collector, const char *name)
{
    lb_path copy = lb_path_of("%s/%s", collector->snapshot->private_files, name);
    bool has_copy =
        strncmp(name, "./", 2) == 0 && !strstr(name, "../") && access(copy.text, F_OK) == 0;
    return has_copy ? copy : lb_path_of("%s", name);
}

/* File times are coarse, but starting a cluster takes far longer than one of their ticks. So a file
 * that the run wrote cannot seem older than the run. */
static bool was_written(const file_collector *collector, const char *name)
{
    lb_path path = lb_reference_locate(as_left(collector, name).text);
    struct stat file;
    struct stat link;
    return stat(path.text, &file) < 0 || lstat(path.text, &link) < 0 ||
           lb_time_of(&file.st_ctim) >= collector->snapshot->taken ||
           lb_time_of(&link.st_ctim) >= collector->snapshot->taken;
}

static void add_file(const file_collector *collector, const char *name)
{
    const lb_dependencies *known = collector->dependencies;
    if (json_object_get(known->files, name) || json_object_get(known->outputs, name))
        return;
    bool is_output = was_written(collector, name);
    lb_debug("%s is an %s", name, is_output ? "output" : "input");
    if (is_output)
        json_object_set_new(known->outputs, name, json_true());
    else
        json_object_set_new(known->files, name, file_digest(name));
}

static void add_program(const file_collector *collector, const char *name, bool is_library)
{
    add_file(collector, name);
    if (!is_library || json_object_get(collector->dependencies->outputs, name))
        json_object_set_new(collector->programs, name, file_digest(as_left(collector, name).text));
}

/* Open MPI also looks for files that are not there. One that appears later is a change too. */
static void add_parameter_file(const file_collector *collector, const char *name)
{
    if (*lb_reference_locate(name).text)
        add_file(collector, name);
    else if (!json_object_get(collector->dependencies->files, name))
        json_object_set_new(collector->dependencies->files, name, json_null());
}

/* Files under the current folder, `here`, are named from there, so that the folder can be moved. */
static void add_names(json_t *set, char *const *paths, const char *here)
{
    for (; paths && *paths; paths++) {
        const char *path = *paths;
        if (!*path || lb_path_is_transient(path))
            continue;
        path += strncmp(path, here, strlen(here)) == 0 ? strlen(here) : 0;
        json_object_set_new(set, lb_path_of("%s%s", *path == '/' ? "" : "./", path).text,
                            json_true());
    }
}

static void add_files(const file_collector *collector, json_t *referred_to,
                      const lb_rank_setups *ranks)
{
    char *folder = getcwd(NULL, 0);
    lb_path here = lb_path_of("%s/", folder ? folder : ".");
    free(folder);
    json_t *programs = json_object();
    json_t *libraries = json_object();
    json_t *data = json_object();
    json_t *parameter_files = json_object();
    for (size_t i = 0; i < ranks->count; i++) {
        const lb_rank_setup *rank = &ranks->items[i];
        add_names(programs, (char *[]){rank->program, NULL}, here.text);
        add_names(libraries, rank->libraries.items, here.text);
        add_names(data, rank->arguments.items, here.text);
        add_names(parameter_files, rank->parameter_files.items, here.text);
    }
    json_object_update(data, referred_to);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (programs, name, value)
        add_program(collector, name, false);
    json_object_foreach (libraries, name, value)
        add_program(collector, name, true);
    json_object_foreach (data, name, value)
        add_file(collector, name);
    json_object_foreach (parameter_files, name, value)
        add_parameter_file(collector, name);
    json_decref(programs);
    json_decref(libraries);
    json_decref(data);
    json_decref(parameter_files);
}

static bool kept_programs(const lb_rank_setups *ranks, lb_error *error)
{
    for (size_t i = 0; i < ranks->count; i++)
        if (ranks->items[i].lost_program)
            return lb_bad_input(error, "a program was replaced or removed while it ran");
    return true;
}

/* Programs are compared by content, for one may be built in a new folder each time. */
static const char *first_new_program(json_t *programs, json_t *earlier)
{
    const char *name = NULL;
    const char *other = NULL;
    const json_t *digest = NULL;
    const json_t *known = NULL;
    json_object_foreach (programs, name, digest) {
        bool found = false;
        json_object_foreach (earlier, other, known)
            found |= json_equal(digest, known);
        if (!found)
            return name;
    }
    return NULL;
}

static bool ran_as_before(const variant_platform *now, const json_t *recorded, lb_error *error)
{
    variant_platform then = {0};
    if (!lb_record_decode(&platform_type, recorded, &then, error))
        return lb_bad_input(error, "in 'dependencies.variants', %s", error->text);
    const char *program = first_new_program(now->programs, then.programs);
    bool same = true;
    if (program)
        same = lb_bad_input(error, "the program %s is not one that this variant ran before",
                            LB_SHOWN_PATH(program));
    else if (strcmp(now->datapath, then.datapath) != 0)
        same = lb_bad_input(error, "the datapath was %s and is now %s", LB_SHOWN(then.datapath),
                            now->datapath);
    lb_record_clear(&platform_type, &then);
    return same;
}

/* Digests are recorded from this machine's files, and another machine may have its own. */
static bool saw_the_same(const lb_dependencies *recorded, const lb_dependency_snapshot *snapshot,
                         const char *machine, lb_error *error)
{
    const char *name = NULL;
    json_t *seen = NULL;
    json_object_foreach (snapshot->seen, name, seen) {
        const json_t *digest = json_object_get(recorded->files, name);
        if (digest && !json_equal(digest, seen))
            return lb_bad_input(error,
                                "the file %s was not the same on %s as it is here; if the machines "
                                "differ, start `compare` itself on a node, with sbatch or srun",
                                LB_SHOWN_PATH(name), LB_SHOWN(machine));
    }
    return true;
}

bool lb_dependencies_add(lb_results *results, size_t number, const lb_dependency_snapshot *snapshot,
                         const lb_run_report *report, const lb_rank_setups *ranks, lb_error *error)
{
    lb_dependencies *dependencies = results->dependencies;
    const char *variant = lb_results_variant(results, number)->name;
    const json_t *then = json_object_get(dependencies->variants, variant);
    variant_platform now = {json_object(), report->datapath};
    add_files(&(file_collector){dependencies, now.programs, snapshot}, snapshot->files, ranks);
    json_object_update_missing(dependencies->variables, snapshot->variables);
    const lb_compared_run *run = lb_results_run(results, number);
    bool failed = lb_compared_run_has_failed(run);
    bool same = kept_programs(ranks, error) && lb_dependencies_check(results, error) &&
                saw_the_same(dependencies, snapshot, run->machine, error) &&
                (!then || failed || ran_as_before(&now, then, error));
    if (!then && !failed && json_object_size(now.programs) > 0)
        json_object_set_new(dependencies->variants, variant,
                            lb_record_encode(&platform_type, &now));
    json_decref(now.programs);
    return same;
}
