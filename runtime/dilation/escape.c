#include "runtime/dilation/escape.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int open_program(const char *program)
{
    if (strchr(program, '/'))
        return open(program, O_RDONLY | O_CLOEXEC);
    for (const char *folders = getenv("PATH"); folders && *folders;) {
        char path[PATH_MAX];
        size_t length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/%s", (int)length, folders, program);
        if (access(path, X_OK) == 0)
            return open(path, O_RDONLY | O_CLOEXEC);
        folders += length + (folders[length] == ':');
    }
    return -1;
}

static bool is_static(int fd)
{
    ElfW(Ehdr) file;
    if (pread(fd, &file, sizeof file, 0) != sizeof file ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    for (size_t i = 0; i < file.e_phnum; i++) {
        ElfW(Phdr) segment;
        off_t at = (off_t)(file.e_phoff + i * file.e_phentsize);
        if (pread(fd, &segment, sizeof segment, at) == sizeof segment &&
            segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

static bool keeps_library(char *const *environment)
{
    bool preload = false;
    bool page = false;
    for (; environment && *environment; environment++) {
        preload |= strncmp(*environment, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0 &&
                   strstr(*environment, LB_DILATION_LIBRARY);
        page |= strncmp(*environment, LB_PAGE_VARIABLE "=", strlen(LB_PAGE_VARIABLE "=")) == 0;
    }
    return preload && page;
}

void lb_escape_check(lb_page *page, const char *program, char *const *environment)
{
    int cause = errno;
    int fd = open_program(program);
    if (fd >= 0 && (is_static(fd) || !keeps_library(environment)))
        lb_page_note_escape(page, program);
    if (fd >= 0)
        close(fd);
    errno = cause;
}
