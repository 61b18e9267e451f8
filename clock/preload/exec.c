#include "clock/preload/exec.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MAX_INTERPRETERS 4 /* as in Linux */

static bool is_go_note(int fd, const ElfW(Phdr) * segment)
{
    struct {
        ElfW(Nhdr) head;
        char name[4];
    } note;
    for (size_t at = 0;
         segment->p_type == PT_NOTE && at < segment->p_filesz &&
         pread(fd, &note, sizeof note, (off_t)(segment->p_offset + at)) == sizeof note;
         at +=
         sizeof note.head + (note.head.n_namesz + 3) / 4 * 4 + (note.head.n_descsz + 3) / 4 * 4)
        if (strncmp(note.name, "Go", sizeof note.name) == 0)
            return true;
    return false;
}

static lb_program_kind kind_of_elf(int fd, const ElfW(Ehdr) * file, const char *path)
{
    if (file->e_machine != EM_X86_64 || file->e_ident[EI_CLASS] != ELFCLASS64)
        return LB_PROGRAM_FOREIGN;
    bool has_loader = strstr(path, "/ld-linux-");
    for (size_t i = 0; i < file->e_phnum; i++) {
        ElfW(Phdr) segment = {0};
        if (pread(fd, &segment, sizeof segment, (off_t)(file->e_phoff + i * file->e_phentsize)) < 0)
            break;
        if (is_go_note(fd, &segment))
            return LB_PROGRAM_GO;
        has_loader |= segment.p_type == PT_INTERP;
    }
    if (!has_loader)
        return LB_PROGRAM_STATIC;
    struct stat status = {0};
    fstat(fd, &status);
    if ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
        (status.st_mode & S_ISGID && status.st_gid != getgid()))
        return LB_PROGRAM_PRIVILEGED;
    if (getuid() == 0 || fgetxattr(fd, "security.capability", NULL, 0) <= 0)
        return LB_PROGRAM_PRELOADS;
    return strcmp(basename(path), "ping") == 0 ? LB_PROGRAM_PING : LB_PROGRAM_PRIVILEGED;
}

lb_program_kind lb_program_kind_of(const char *path)
{
    union {
        ElfW(Ehdr) elf;
        char text[256];
    } heads[2];
    lb_program_kind kind = LB_PROGRAM_PRELOADS;
    for (int depth = 0; path && depth <= MAX_INTERPRETERS; depth++) {
        char *text = memset(heads[depth % 2].text, 0, sizeof *heads);
        int fd = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
        if (fd < 0)
            break;
        bool is_read = read(fd, text, sizeof *heads - 1) > 0;
        if (is_read && memcmp(text, ELFMAG, SELFMAG) == 0)
            kind = kind_of_elf(fd, &heads[depth % 2].elf, path);
        close(fd);
        path = NULL;
        if (text[0] == '#' && text[1] == '!') {
            char *interpreter = text + 2 + strspn(text + 2, " \t");
            interpreter[strcspn(interpreter, " \t\n")] = '\0';
            path = interpreter;
        }
    }
    return kind;
}

const char *lb_program_escape(lb_program_kind kind)
{
    static const char *const reasons[] = {
        [LB_PROGRAM_STATIC] = "is linked statically; link it dynamically",
        [LB_PROGRAM_FOREIGN] = "is not a program for x86-64",
        [LB_PROGRAM_GO] = "is a Go program",
        [LB_PROGRAM_PRIVILEGED] = "is set-user-ID or has capabilities; run a plain copy",
        [LB_PROGRAM_PING] = NULL};
    return reasons[kind];
}
