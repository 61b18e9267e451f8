#include "testbed/report.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/ledger.h"
#include "common/memory.h"
#include "testbed/links.h"
#include "testbed/message.h"

#define COUNTERS_TIME (20 * LB_SECOND)

json_t *lb_report_links(const lb_cluster *cluster, lb_error *error)
{
    json_t *switches =
        lb_cluster_control(cluster, json_pack("{ss}", "op", "counters"), COUNTERS_TIME, error);
    if (!switches)
        return NULL;
    json_t *kernel =
        lb_message_call(cluster->socket, json_pack("{ss}", "op", "interfaces"), NULL, error);
    json_t *links = kernel ? json_incref(json_object_get(switches, "links")) : NULL;
    if (links)
        lb_links_complete(links, cluster->topology, json_object_get(kernel, "nodes"));
    json_decref(switches);
    json_decref(kernel);
    return links;
}

/* Where a report goes. A file is replaced by a new one from beside it. A pipe, a device or
 * one of our own descriptors is written to. */
typedef struct {
    lb_path target;
    lb_path draft;
    bool is_stream;
    int inherited; /* or -1 */
    mode_t mode;
} destination;

/* Opening such a path afresh would give a second offset in the caller's file, and the user may have
 * no right to open a pipe that sudo made. */
static int named_descriptor(const char *path)
{
    if (strcmp(path, LB_REPORT_TO_OUTPUT) == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    if (fnmatch("/@(dev|proc/self)/fd/+([0-9])", path, FNM_EXTMATCH) == 0)
        return (int)(strtol(strrchr(path, '/') + 1, NULL, 10) & INT_MAX);
    return -1;
}

static bool is_open_for_writing(int fd)
{
    errno = EBADF;
    return fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static bool find_destination(const char *path, destination *to)
{
    mode_t mask = umask(0);
    umask(mask);
    *to = (destination){.target = lb_path_of("%s", path),
                        .inherited = named_descriptor(path),
                        .mode = 0666 & ~mask};
    to->is_stream = to->inherited >= 0;
    if (to->is_stream)
        return is_open_for_writing(to->inherited);
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOENT && *path;
    if (S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    to->is_stream = !S_ISREG(status.st_mode);
    to->mode = status.st_mode & 0777;
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 &&
           (to->is_stream || realpath(path, to->target.text));
}

static int open_draft(destination *to)
{
    lb_path folder = to->target;
    bool names_folder = folder.text[strlen(folder.text) - 1] == '/';
    to->draft = lb_path_of("%s/.report-XXXXXX", names_folder ? folder.text : dirname(folder.text));
    return mkostemp(to->draft.text, O_CLOEXEC);
}

static bool could_write(const char *path)
{
    destination to;
    if (!find_destination(path, &to))
        return false;
    int draft = to.is_stream ? -1 : open_draft(&to);
    if (draft >= 0)
        unlink(to.draft.text);
    return to.is_stream || (draft >= 0 && close(draft) == 0);
}

bool lb_report_check_path(const char *path, lb_user writer, lb_error *error)
{
    bool writable = lb_user_borrow(writer, error) &&
                    (could_write(path) ||
                     lb_refuse(error, "cannot write the report '%s': %s; choose another path", path,
                               strerror(errno)));
    lb_user_return();
    return writable;
}

static bool put_in_place(const char *path, const char *text)
{
    destination to;
    if (!find_destination(path, &to))
        return false;
    if (to.inherited >= 0)
        return lb_write_all(to.inherited, text, strlen(text));
    int fd = to.is_stream ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : open_draft(&to);
    if (fd < 0)
        return false;
    bool saved = lb_write_all(fd, text, strlen(text)) &&
                 (to.is_stream || (fchmod(fd, to.mode) == 0 && fsync(fd) == 0 &&
                                   rename(to.draft.text, to.target.text) == 0));
    int cause = errno;
    if (!saved && !to.is_stream)
        unlink(to.draft.text);
    close(fd);
    errno = cause;
    return saved;
}

static bool save(const char *path, const char *text, lb_error *error)
{
    if (put_in_place(path, text))
        return true;
    lb_fail(error, "cannot write the report '%s': %s", path, strerror(errno));
    char rescue[] = "/tmp/lambdabed-report-XXXXXX.json";
    int fd = mkostemps(rescue, (int)strlen(".json"), O_CLOEXEC);
    if (fd >= 0 && lb_write_all(fd, text, strlen(text)))
        lb_fail(error, "%s; it is in %s instead", error->text, rescue);
    lb_close(&fd);
    return false;
}

/* Notes in `reasons` why a part is missing. */
static json_t *or_null(json_t *part, const char *name, json_t *reasons, lb_error *error)
{
    if (part)
        return part;
    lb_fail(error, "the report has no %s: %s", name, error->text);
    json_array_append_new(reasons, lb_bytes_to_json(error->text));
    return json_null();
}

static json_t *measure_links(const lb_cluster *cluster, const json_t *earlier, lb_error *error)
{
    json_t *links = lb_report_links(cluster, error);
    if (links && earlier && !lb_links_subtract(links, earlier, error)) {
        json_decref(links);
        return NULL;
    }
    return links;
}

/* Also those before the report began, for they say how the links stood. */
static json_t *link_changes(const lb_cluster *cluster, lb_time since, lb_error *error)
{
    json_t *reply = lb_message_call(cluster->socket, json_pack("{ss}", "op", "link"), NULL, error);
    json_t *changes = json_incref(json_object_get(reply, "changes"));
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (changes, index, change) {
        json_object_set_new(change, "seconds",
                            json_real((double)(lb_json_integer(change, "at") - since) / LB_SECOND));
        json_object_del(change, "at");
    }
    json_decref(reply);
    return changes;
}

static json_t *compose(const lb_cluster *cluster, const lb_report *report, json_t *reasons,
                       lb_error *error)
{
    double seconds = (double)(lb_now() - report->since) / LB_SECOND;
    lb_path ledger = lb_state_path(cluster->name, LB_STATE_LEDGER);
    json_t *jobs =
        or_null(lb_ledger_jobs(ledger.text, report->label, error), "jobs", reasons, error);
    json_t *links = or_null(measure_links(cluster, report->links, error), "links", reasons, error);
    json_t *changes =
        or_null(link_changes(cluster, report->since, error), "link_changes", reasons, error);
    return json_pack("{si so sf si s{ss sO} ss ss so so so so}", "format", 1, "exit_status",
                     report->exit_status < 0 ? json_null() : json_integer(report->exit_status),
                     "wall_seconds", seconds, "dilation", 1, "fidelity", "verdict", "unchecked",
                     "reasons", reasons, "plan", lb_json_text(cluster->description, "plan"),
                     "switch_priority", lb_json_text(cluster->description, "switch_priority"),
                     "topology", lb_topology_json(cluster->topology), "links", links,
                     "link_changes", changes, "jobs", jobs);
}

bool lb_report_write(const lb_cluster *cluster, const lb_report *report, lb_error *error)
{
    json_t *reasons = json_array();
    json_t *content = compose(cluster, report, reasons, error);
    char *dumped = json_dumps(content, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    char *text = lb_format("%s\n", dumped);
    bool whole = lb_user_borrow(report->writer, error) && save(report->path, text, error) &&
                 json_array_size(reasons) == 0;
    lb_user_return();
    free(text);
    free(dumped);
    json_decref(content);
    json_decref(reasons);
    return whole;
}

bool lb_report_write_final(lb_cluster *cluster, lb_error *error)
{
    if (!lb_cluster_describe(cluster, error))
        return false;
    char *path = lb_bytes_from_json(json_object_get(cluster->description, "report"));
    lb_report report = {.path = path,
                        .writer = lb_cluster_owner(cluster),
                        .exit_status = -1,
                        .since = lb_cluster_ready_since(cluster)};
    bool written = !*path || !report.since || lb_report_write(cluster, &report, error);
    free(path);
    return written;
}
