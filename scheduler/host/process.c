#include "scheduler/host/process.h"

#include <dirent.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"

/* Opens a folder of the process in /proc. Its owner's rights apply until next_entry gives NULL. */
static DIR *open_as_owner(const lb_rank_process *process, const char *folder)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/%s", process->pid, folder);
    setfsgid(process->gid);
    setfsuid(process->uid);
    return opendir(path);
}

/* Returns the next entry's name. After the last, it closes the folder and restores our rights. */
static const char *next_entry(DIR *folder)
{
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            return entry->d_name;
    if (folder)
        closedir(folder);
    setfsuid(geteuid());
    setfsgid(getegid());
    return NULL;
}

bool lb_process_is_its_users(const lb_rank_process *process)
{
    char path[48];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d", process->pid);
    return stat(path, &status) == 0 && status.st_uid == process->uid;
}

typedef struct {
    char text[4096];
} file_text;

static file_text read_thread_file(DIR *threads, const char *thread, const char *file)
{
    file_text found = {""};
    char path[48];
    snprintf(path, sizeof path, "%.16s/%s", thread, file);
    int fd = openat(dirfd(threads), path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, found.text, sizeof found.text - 1) < 0)
        found.text[0] = '\0';
    if (fd >= 0)
        close(fd);
    return found;
}

static uint64_t signals_in(const file_text *status, const char *field)
{
    const char *at = strstr(status->text, field);
    return at ? strtoull(at + strlen(field), NULL, 16) : 0;
}

bool lb_process_is_signalled(const lb_rank_process *process)
{
    uint64_t pending = 0;
    DIR *threads = open_as_owner(process, "task");
    for (const char *thread = NULL; (thread = next_entry(threads));) {
        file_text status = read_thread_file(threads, thread, "status");
        pending |= (signals_in(&status, "\nSigPnd:") | signals_in(&status, "\nShdPnd:")) &
                   ~signals_in(&status, "\nSigBlk:");
    }
    return pending & ~(UINT64_C(1) << (SIGSTOP - 1) | UINT64_C(1) << (SIGURG - 1));
}

typedef enum {
    WORKS,
    SLEEPS, /* until some time or some event */
    WAITS_FOR_THREAD,
    READS_INPUT
} thread_activity;

static bool is_in_shared_memory(const lb_rank_process *process, uint64_t address)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/maps", process->pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return false;
    bool shared = false;
    char *mapping = NULL;
    for (size_t room = 0; !shared && getline(&mapping, &room, maps) > 0;) {
        char *at = NULL;
        uint64_t first = strtoull(mapping, &at, 16);
        uint64_t end = strtoull(at + 1, &at, 16);
        shared = first <= address && address < end && at[strlen(" rwx")] == 's';
    }
    free(mapping);
    (void)fclose(maps);
    return shared;
}

static thread_activity activity_of(const lb_rank_process *process, const lb_blocked_call *call)
{
    if (!call->serial)
        return WORKS;
    long number = call->number;
    const uint64_t *arguments = call->arguments;
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    if (number == SYS_futex && !arguments[3] &&
        (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET))
        return !(arguments[1] & FUTEX_PRIVATE_FLAG) && is_in_shared_memory(process, arguments[0])
                   ? SLEEPS /* Another process may wake it. */
                   : WAITS_FOR_THREAD;
    if ((number == SYS_read || number == SYS_readv) && (int)arguments[0] == STDIN_FILENO)
        return READS_INPUT;
    return SLEEPS;
}

static bool is_mpi_thread(const lb_request_page *page, pid_t thread)
{
    for (size_t i = 0; i < LB_MAX_MPI_THREADS; i++)
        if (page->mpi_threads[i] == thread)
            return true;
    return false;
}

/* A thread that sleeps cannot end another's wait in MPI, unless it may call MPI itself. */
lb_thread_summary lb_process_threads(const lb_rank_process *process, const lb_request_page *page,
                                     const lb_probe_answer *answer)
{
    lb_thread_summary found = {0};
    bool sleep_counts = answer->multiple || !answer->thread;
    DIR *threads = open_as_owner(process, "task");
    for (const char *name = NULL; (name = next_entry(threads));) {
        pid_t thread = (pid_t)strtol(name, NULL, 10);
        if (found.busy || thread == answer->thread || is_mpi_thread(page, thread))
            continue;
        lb_blocked_call call = lb_virtual_time()->blocked_call(thread);
        thread_activity what = activity_of(process, &call);
        if (what == WAITS_FOR_THREAD && answer->handles_signals)
            what = SLEEPS;
        found.busy = what == WORKS || (what == SLEEPS && sleep_counts);
        found.calls += sleep_counts ? call.serial : 0;
        if (what == READS_INPUT && sleep_counts) {
            found.reader = thread;
            found.reads_until = call.until;
        }
    }
    return found;
}

void lb_process_sockets(const lb_rank_process *process, ino_t **inodes, size_t *count)
{
    DIR *descriptors = open_as_owner(process, "fd");
    for (const char *name = NULL; (name = next_entry(descriptors));) {
        char target[32] = "";
        if (readlinkat(dirfd(descriptors), name, target, sizeof target - 1) < 0 ||
            strncmp(target, "socket:[", strlen("socket:[")) != 0)
            continue;
        *inodes = lb_grown(*inodes, *count, sizeof **inodes);
        (*inodes)[(*count)++] = strtoull(target + strlen("socket:["), NULL, 10);
    }
}
