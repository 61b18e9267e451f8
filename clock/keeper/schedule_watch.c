#include "clock/keeper/schedule_watch.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "topologies/model/schedule_notice.h"

typedef struct {
    lb_watch pipe;
    lb_keeper *keeper;
    lb_rotor *rotor;
    const char *state_path;
    bool has_started;
    uint64_t starts;
} schedule_watch;

static void on_notice(lb_watch *pipe)
{
    schedule_watch *self = LB_CONTAINER(pipe, schedule_watch, pipe);
    const lb_topology *topology = self->keeper->topology;
    while (read(pipe->fd, &(char){0}, 1) > 0)
        continue;
    lb_schedule_notice notice;
    lb_error error;
    bool found = false;
    if (!lb_schedule_notice_read(self->state_path, topology, &notice, &found, &error)) {
        lb_log("%s", error.text);
        return;
    }
    if (!found)
        return;
    if (!self->has_started || notice.starts != self->starts) {
        lb_info("a cycle begins: %s", lb_schedule_describe(topology, &notice.running).text);
        lb_rotor_start(self->rotor, &notice.running, notice.bank,
                       notice.starts || self->has_started ? self->keeper->now : LB_NEVER);
    }
    if (notice.is_ending)
        lb_rotor_forward_directly(self->rotor);
    self->has_started = true;
    self->starts = notice.starts;
    lb_schedule_clear(&notice.running);
    lb_schedule_clear(&notice.wanted);
}

bool lb_schedule_watch(lb_keeper *keeper, lb_rotor *rotor, const char *state_path, lb_error *error)
{
    int fd = lb_schedule_notice_listen(state_path, error);
    if (fd < 0)
        return false;
    schedule_watch *self = lb_malloc(sizeof *self);
    *self = (schedule_watch){{fd, on_notice}, keeper, rotor, state_path, false, 0};
    lb_keeper_watch(keeper, &self->pipe, EPOLLIN);
    on_notice(&self->pipe);
    return true;
}
