#include "mpi-plugin/rank/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/profile.h"
#include "common/log.h"
#include "common/memory.h"
#include "mpi-plugin/rank/phase_counter.h"

static lb_phase_counter *counter; /* NULL unless profiling */
static char *profile_paths;       /* LB_PROFILE_VARIABLE, as it was at MPI_Init */
static uint32_t own_rank;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void lb_profile_send(uint32_t rank, size_t size)
{
    if (!counter)
        return;
    pthread_mutex_lock(&lock);
    lb_phase_counter_send(counter, rank, size);
    pthread_mutex_unlock(&lock);
}

void lb_profile_wait(void)
{
    if (!counter)
        return;
    pthread_mutex_lock(&lock);
    lb_phase_counter_wait(counter);
    pthread_mutex_unlock(&lock);
}

static uint64_t threshold_in(const char *files)
{
    char *first = lb_format("%.*s", (int)strcspn(files, ":"), files);
    char line[64] = "";
    FILE *file = fopen(first, "re");
    bool read = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    free(first);
    return read ? strtoull(line + strlen(LB_PROFILE_THRESHOLD), NULL, 10) : 0;
}

/* One write to each file, opened for appending, so that ranks' lines never mix. Frees the lines. */
static void append(char *lines)
{
    for (const char *rest = profile_paths; *rest; rest += *rest == ':') {
        char *path = lb_format("%.*s", (int)strcspn(rest, ":"), rest);
        rest += strlen(path);
        int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (fd < 0 || write(fd, lines, strlen(lines)) != (ssize_t)strlen(lines))
            lb_log("lambda: cannot write to %s: %s; the profile will lack rank %u", path,
                   strerror(errno), own_rank);
        if (fd >= 0)
            close(fd);
        free(path);
    }
    free(lines);
}

void lb_profile_begin(uint32_t rank, uint32_t ranks)
{
    const char *files = getenv(LB_PROFILE_VARIABLE);
    if (!files)
        return;
    counter = lb_calloc(1, sizeof *counter);
    counter->threshold = threshold_in(files);
    own_rank = rank;
    profile_paths = lb_strdup(files);
    append(lb_format(LB_PROFILE_BEGAN "%u\n", ranks));
}

void lb_profile_end(void)
{
    if (!counter)
        return;
    char *rows = lb_phase_counter_finish(counter, own_rank);
    append(lb_format("%s" LB_PROFILE_ENDED "%u\n", rows, own_rank));
    free(profile_paths);
    free(rows);
    free(counter);
    counter = NULL;
}
