#include "testbed/report/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/printable.h"

static const struct {
    const char *name, *extension;
} kinds[] = {
    [LB_OUTPUT_REPORT] = {"report", ".json"},   [LB_OUTPUT_PROFILE] = {"profile", ".csv"},
    [LB_OUTPUT_JUNIT] = {"results", ".xml"},    [LB_OUTPUT_PICTURE] = {"picture", ".svg"},
    [LB_OUTPUT_RESULTS] = {"results", ".json"}, [LB_OUTPUT_TABLE] = {"results", ".csv"},
    [LB_OUTPUT_PAGE] = {"page", ".html"},       [LB_OUTPUT_TOPOLOGY] = {"topology", ".yaml"},
    [LB_OUTPUT_CAPTURE] = {"capture", ".pcap"}, [LB_OUTPUT_TRACE] = {"trace", ".json"}};

/* Where a report goes. A file is replaced by a new one from beside it. A pipe, a device or
 * one of our own descriptors is written to. */
typedef struct {
    lb_path target;
    lb_path temporary;
    bool is_stream;
    int inherited; /* or -1 */
    mode_t mode;
} destination;

/* A path such as /dev/stdout is written through the descriptor that it names. Opening it afresh
 * would give a second offset in the caller's file, and the user may have no right to open a pipe
 * that sudo made. */
static int named_descriptor(const char *path)
{
    return strcmp(path, LB_STANDARD_OUTPUT_PATH) == 0 ? STDOUT_FILENO : lb_descriptor_named(path);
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

bool lb_output_is_stream(const char *path)
{
    destination to;
    return find_destination(path, &to) && to.is_stream;
}

static lb_path resolved(const char *path)
{
    lb_path whole;
    lb_path folder = lb_path_of("%s", path);
    lb_path name = folder;
    if (realpath(path, whole.text))
        return whole;
    return realpath(dirname(folder.text), whole.text)
               ? lb_path_of("%s/%s", whole.text, basename(name.text))
               : lb_path_of("%s", path);
}

bool lb_output_would_replace(const char *path, const char *other)
{
    return !lb_output_is_stream(path) && strcmp(resolved(path).text, resolved(other).text) == 0;
}

static int open_temporary(destination *to)
{
    lb_path folder = to->target;
    bool names_folder = folder.text[strlen(folder.text) - 1] == '/';
    to->temporary =
        lb_path_of("%s/.report-XXXXXX", names_folder ? folder.text : dirname(folder.text));
    return mkostemp(to->temporary.text, O_CLOEXEC);
}

static bool could_write(const char *path)
{
    destination to;
    if (!find_destination(path, &to))
        return false;
    int fd = to.is_stream ? -1 : open_temporary(&to);
    if (fd >= 0)
        unlink(to.temporary.text);
    return to.is_stream || (fd >= 0 && close(fd) == 0);
}

bool lb_output_check_path(lb_output kind, const char *path, lb_user writer, lb_error *error)
{
    if (!path)
        return true;
    if (kind != LB_OUTPUT_REPORT && kind != LB_OUTPUT_PROFILE &&
        fnmatch("*.y?(a)ml", path, FNM_EXTMATCH | FNM_CASEFOLD) == 0 && access(path, F_OK) == 0)
        return lb_bad_input(error, "the %s would replace the YAML file '%s'; choose another path",
                            kinds[kind].name, path);
    bool writable = lb_user_borrow(writer, error) &&
                    (could_write(path) ||
                     lb_bad_input(error, "cannot write the %s '%s': %s; choose another path",
                                  kinds[kind].name, path, strerror(errno)));
    lb_user_return();
    return writable;
}

typedef struct {
    lb_printer *print;
    const void *context;
} content;

static ssize_t write_block(void *fd, const char *bytes, size_t size)
{
    return lb_write_all(*(int *)fd, bytes, size) ? (ssize_t)size : 0;
}

static bool write_content(int fd, content text)
{
    char buffer[65536];
    FILE *out = fopencookie(&fd, "w", (cookie_io_functions_t){.write = write_block});
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    text.print(out, text.context);
    bool failed = ferror(out);
    return fclose(out) == 0 && !failed;
}

static bool put_in_place(const char *path, content text)
{
    destination to;
    if (!find_destination(path, &to))
        return false;
    if (to.is_stream)
        fflush(stdout);
    if (to.inherited >= 0)
        return write_content(to.inherited, text);
    int fd = to.is_stream ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : open_temporary(&to);
    if (fd < 0)
        return false;
    bool saved = write_content(fd, text) &&
                 (to.is_stream || (fchmod(fd, to.mode) == 0 && fsync(fd) == 0 &&
                                   rename(to.temporary.text, to.target.text) == 0));
    int cause = errno;
    if (!saved && !to.is_stream)
        unlink(to.temporary.text);
    close(fd);
    errno = cause;
    return saved;
}

/* The copy is whole or absent, and only its writer may read it. */
static bool rescue_in(const char *folder, lb_output kind, content text, lb_path *copy)
{
    *copy = lb_path_of("%s/lambdabed-%s-XXXXXX%s", folder, kinds[kind].name, kinds[kind].extension);
    int fd = mkostemps(copy->text, (int)strlen(kinds[kind].extension), O_CLOEXEC);
    bool saved = fd >= 0 && write_content(fd, text) && fsync(fd) == 0;
    if (fd >= 0 && !saved)
        unlink(copy->text);
    lb_close(&fd);
    return saved;
}

bool lb_output_print(lb_output kind, const char *path, lb_printer *print, const void *context,
                     lb_error *error)
{
    content text = {print, context};
    lb_info("writing the %s to %s", kinds[kind].name, LB_SHOWN_PATH(path));
    if (put_in_place(path, text))
        return true;
    const char *cause = strerror(errno);
    struct stat status;
    bool stale = named_descriptor(path) < 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    lb_fail(error, "cannot write the %s '%s': %s%s", kinds[kind].name, LB_SHOWN_PATH(path), cause,
            stale ? "; the file there is an older one" : "");
    lb_path copy;
    /* /tmp is often on the disk that is full, and /dev/shm is memory. */
    if (rescue_in("/tmp", kind, text, &copy) || rescue_in("/dev/shm", kind, text, &copy))
        return lb_fail(error, "%s; %s is in %s instead", error->text, stale ? "the new one" : "it",
                       copy.text);
    return lb_fail(error, "%s; no copy could be left in /tmp or /dev/shm either, so it is lost",
                   error->text);
}

static void print_text(FILE *out, const void *text)
{
    fputs(text, out);
}

bool lb_output_save(lb_output kind, const char *path, const char *text, lb_error *error)
{
    return lb_output_print(kind, path, print_text, text, error);
}

FILE *lb_draft_begin(lb_draft *draft)
{
    *draft = (lb_draft){0};
    return draft->out = open_memstream(&draft->text, &draft->size);
}

bool lb_draft_save(lb_draft *draft, lb_output kind, const char *path, lb_user writer,
                   lb_error *error)
{
    fclose(draft->out);
    bool saved = lb_user_borrow(writer, error) && lb_output_save(kind, path, draft->text, error);
    lb_user_return();
    free(draft->text);
    return saved;
}

bool lb_output_save_json(const json_t *json, lb_output kind, const char *path, lb_user writer,
                         lb_error *error)
{
    lb_draft draft;
    json_dumpf(json, lb_draft_begin(&draft), JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putc('\n', draft.out);
    return lb_draft_save(&draft, kind, path, writer, error);
}
