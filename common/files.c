#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/memory.h"

enum {
    TAIL_BYTES = 700,
    OPEN_FOLDERS = 16,
};

lb_path lb_path_of(const char *format, ...)
{
    lb_path path;
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(path.text, sizeof path.text, format, arguments) >= sizeof path.text)
        path.text[0] = '\0';
    va_end(arguments);
    return path;
}

bool lb_path_is_under(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

lb_path lb_installed(const char *relative)
{
    static char executable[PATH_MAX];
    if (!*executable && readlink("/proc/self/exe", executable, sizeof executable - 1) < 0)
        return lb_path_of("/usr/%s", relative);
    lb_path copy = lb_path_of("%s", executable);
    const char *prefix = dirname(dirname(copy.text));
    return lb_path_of("%s/%s", strcmp(prefix, "/") == 0 ? "" : prefix, relative);
}

bool lb_write_all(int fd, const void *data, size_t size)
{
    for (const char *at = data; size > 0;) {
        ssize_t written = write(fd, at, size);
        if (written >= 0) {
            at += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool lb_file_write(const char *path, const void *data, size_t size, lb_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool written = fd >= 0 && lb_write_all(fd, data, size);
    if (!written)
        lb_fail(error, "cannot write %s: %s", path, strerror(errno));
    lb_close(&fd);
    return written;
}

/* There is no fsync: the file must outlive a process, and no cluster outlives its machine. */
bool lb_file_replace_json(const char *path, json_t *content, const char *what, lb_error *error)
{
    char *draft = lb_format("%s.new", path);
    bool saved = json_dump_file(content, draft, JSON_COMPACT) == 0 && rename(draft, path) == 0;
    if (!saved) {
        lb_fail(error, "cannot save %s in %s: %s", what, path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    json_decref(content);
    return saved;
}

char *lb_file_text(const char *path, lb_error *error)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    ssize_t size = file ? getdelim(&text, &(size_t){0}, '\0', file) : -1;
    bool ok =
        (file && !ferror(file)) || lb_fail(error, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    if (ok && size > 0)
        return text;
    free(text);
    return ok ? lb_strdup("") : NULL;
}

char *lb_file_tail(const char *path, unsigned lines)
{
    char text[TAIL_BYTES + 1] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    off_t start = lseek(fd, 0, SEEK_END) - TAIL_BYTES;
    ssize_t end = pread(fd, text, TAIL_BYTES, start > 0 ? start : 0);
    lb_close(&fd);
    while (end > 0 && text[end - 1] == '\n')
        text[--end] = '\0';
    while (end > 0 && (text[end - 1] != '\n' || --lines > 0))
        end--;
    return lb_strdup(text + (end > 0 ? end : 0));
}

lb_strv lb_folder_list(const char *path)
{
    lb_strv names = {0};
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            lb_strv_add(&names, "%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

void lb_folder_remove(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

int *lb_inherited_descriptors(size_t *count)
{
    lb_strv numbers = lb_folder_list("/proc/self/fd");
    int *fds = lb_calloc(numbers.count, sizeof *fds);
    *count = 0;
    for (size_t i = 0; i < numbers.count; i++) {
        int fd = (int)strtol(numbers.items[i], NULL, 10);
        if (fcntl(fd, F_GETFD) == 0)
            fds[(*count)++] = fd;
    }
    lb_strv_clear(&numbers);
    return fds;
}

void *lb_shared_memory(size_t size, int *fd, lb_error *error)
{
    *fd = memfd_create("shared", MFD_CLOEXEC);
    void *shared = ftruncate(*fd, (off_t)size) < 0
                       ? MAP_FAILED
                       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    if (shared != MAP_FAILED)
        return shared;
    lb_fail(error, "cannot share memory with a daemon: %s", strerror(errno));
    lb_close(fd);
    return NULL;
}
