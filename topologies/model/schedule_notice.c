#include "topologies/model/schedule_notice.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"

#define FILE_PATH "%s.schedule"
#define PIPE_PATH "%s.schedule-pipe"

/* A pipe that is missing or full has no reader, or one that is about to read. */
bool lb_schedule_notice_post(const char *state_path, const lb_topology *topology,
                             const lb_schedule_notice *notice, lb_error *error)
{
    json_t *content = json_pack(
        "{so si sI sb so*}", "running", lb_schedule_json(topology, &notice->running), "bank",
        (int)notice->bank, "starts", (json_int_t)notice->starts, "is_ending", notice->is_ending,
        "wanted", notice->has_wanted ? lb_schedule_json(topology, &notice->wanted) : NULL);
    if (!lb_file_replace_json(lb_path_of(FILE_PATH, state_path).text, content, "the schedule",
                              error))
        return false;
    int fd = open(lb_path_of(PIPE_PATH, state_path).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        lb_write_all(fd, "", 1);
    lb_close(&fd);
    return true;
}

static bool decode(json_t *content, const lb_topology *topology, lb_schedule_notice *notice,
                   lb_error *error)
{
    json_t *running = NULL;
    json_t *wanted = NULL;
    int bank = 0;
    int is_ending = 0;
    json_int_t starts = 0;
    if (json_unpack(content, "{so si sI sb s?o}", "running", &running, "bank", &bank, "starts",
                    &starts, "is_ending", &is_ending, "wanted", &wanted) != 0)
        return lb_fail(error, "it holds no schedule");
    *notice = (lb_schedule_notice){.bank = bank != 0,
                                   .starts = (uint64_t)starts,
                                   .is_ending = is_ending,
                                   .has_wanted = wanted != NULL};
    if (lb_schedule_parse(topology, LB_MAX_CIRCUITS, running, &notice->running, error) &&
        (!wanted || lb_schedule_parse(topology, LB_MAX_CIRCUITS, wanted, &notice->wanted, error)))
        return true;
    lb_schedule_clear(&notice->running);
    return false;
}

bool lb_schedule_notice_read(const char *state_path, const lb_topology *topology,
                             lb_schedule_notice *notice, bool *found, lb_error *error)
{
    lb_path path = lb_path_of(FILE_PATH, state_path);
    *notice = (lb_schedule_notice){0};
    *found = access(path.text, F_OK) == 0;
    if (!*found)
        return true;
    json_t *content = json_load_file(path.text, 0, NULL);
    bool decoded = decode(content, topology, notice, error);
    json_decref(content);
    return decoded || lb_bad_input(error, "%s: %s; remove the file to start without its schedule",
                                   path.text, error->text);
}

int lb_schedule_notice_listen(const char *state_path, lb_error *error)
{
    lb_path path = lb_path_of(PIPE_PATH, state_path);
    int fd = mkfifo(path.text, 0600) == 0 ? open(path.text, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        lb_fail(error, "cannot make the pipe %s: %s", path.text, strerror(errno));
    return fd;
}
