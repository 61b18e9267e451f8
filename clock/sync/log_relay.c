#include "clock/sync/log_relay.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "common/process.h"

static const char *const names[] = {LB_STATE_JOB_LOG, LB_STATE_LAUNCH_LOG, LB_STATE_PROFILE};

typedef struct {
    lb_watch changes;
    lb_sync_channel *channel;
    int files[LB_COUNT(names)]; /* -1 for one that this cluster lacks */
    off_t copied[LB_COUNT(names)];
} follower;

typedef struct {
    lb_keeper *keeper;
    const char *folder;
} collector;

/* A writer may be halfway through a line, and then causes another call. */
static void copy_new_lines(follower *self, uint32_t file)
{
    struct stat status;
    if (fstat(self->files[file], &status) < 0 || status.st_size <= self->copied[file])
        return;
    size_t room = (size_t)(status.st_size - self->copied[file]);
    char *text = lb_malloc(room);
    ssize_t size = pread(self->files[file], text, room, self->copied[file]);
    const char *last = size > 0 ? memrchr(text, '\n', (size_t)size) : NULL;
    if (last) {
        size = last + 1 - text;
        lb_sync_send(self->channel, (lb_sync_header){0, LB_SYNC_LINES, file, (size_t)size}, text);
        self->copied[file] += size;
    }
    free(text);
}

static void on_change(lb_watch *changes)
{
    for (char events[4096]; read(changes->fd, events, sizeof events) > 0;)
        continue;
    for (uint32_t file = 0; file < LB_COUNT(names); file++)
        copy_new_lines(LB_CONTAINER(changes, follower, changes), file);
}

bool lb_log_relay_follow(lb_keeper *keeper, lb_sync_channel *channel, const char *folder,
                         lb_error *error)
{
    static follower self;
    self = (follower){.changes = {inotify_init1(IN_NONBLOCK | IN_CLOEXEC), on_change},
                      .channel = channel};
    for (size_t file = 0; file < LB_COUNT(names); file++) {
        lb_path path = lb_path_of("%s/%s", folder, names[file]);
        self.files[file] = open(path.text, O_RDONLY | O_CLOEXEC);
        if (self.files[file] < 0 && errno == ENOENT)
            continue;
        self.copied[file] = lseek(self.files[file], 0, SEEK_END);
        if (self.copied[file] < 0 || inotify_add_watch(self.changes.fd, path.text, IN_MODIFY) < 0)
            return lb_fail(error, "cannot watch %s; raise the limits in /proc/sys/fs/inotify",
                           path.text);
    }
    lb_keeper_watch(keeper, &self.changes, EPOLLIN);
    return true;
}

static void on_lines(void *context, lb_sync_header header, const void *lines)
{
    const collector *self = context;
    assert(header.subject < LB_COUNT(names));
    lb_path path = lb_path_of("%s/%s", self->folder, names[header.subject]);
    int fd = open(path.text, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0 || !lb_write_all(fd, lines, header.size)) {
        lb_error error;
        lb_fail(&error, "cannot write to %s: %s", path.text, strerror(errno));
        lb_give_up(&error);
    }
    close(fd);
    self->keeper->must_look = true;
}

void lb_log_relay_serve(lb_keeper *keeper, lb_sync_channel *channel, const char *folder)
{
    collector *self = lb_malloc(sizeof *self);
    *self = (collector){keeper, folder};
    lb_sync_handle(channel, LB_SYNC_LINES, on_lines, self);
}
