/* lambdabed-worker-timekeeper: gives the threads of a worker machine their turns, by the clock of
 * the lead (clock/sync/protocol.h). Init starts it, and ends the machine's part when it exits. */
#include <sys/epoll.h>

#include "clock/keeper/loop.h"
#include "clock/keeper/service.h"
#include "clock/keeper/spool_writer.h"
#include "common/descriptors.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"

static lb_keeper keeper;
static lb_spool_writer spool = {.fd = -1};
static lb_lead *lead;
static const char *folder;

static void on_request(lb_watch *control)
{
    for (lb_keeper_request request;;) {
        int fds[3];
        size_t count = LB_COUNT(fds);
        lb_error error;
        if (lb_packet_receive(control->fd, &request, sizeof request, fds, &count) != sizeof request)
            return;
        if (request.operation == LB_KEEPER_ATTACH)
            lb_lead_attach(lead, request.directed_link, fds[0]);
        if (request.operation == LB_KEEPER_JOIN && !lb_lead_join(lead, fds, folder, &error))
            lb_give_up(&error);
        if (request.operation == LB_KEEPER_TRACE) {
            lb_spool_writer_open(&spool, fds[0], &keeper.parts->memory->spool);
            keeper.parts->fds[LB_SPOOL_FD] = fds[0];
        }
        lb_keeper_status reply = {.serial = request.serial, .now = keeper.now};
        lb_packet_send(control->fd, &reply, sizeof reply, NULL, 0);
    }
}

int main(int argc, char **argv)
{
    static lb_watch control = {LB_KEEPER_CONTROL_FD, on_request};
    lb_error error;
    if (argc != 2)
        lb_give_up(&(lb_error){.text = "usage: lambdabed-worker-timekeeper STATE_FOLDER"});
    folder = argv[1];
    if (!lb_service_prepare(&keeper, folder, &error))
        lb_give_up(&error);
    lead = lb_lead_new(&keeper);
    lb_threads_io io = lb_lead_threads_io(lead);
    lb_threads *threads = lb_service_open(&keeper, &io, LB_NO_USER, &error);
    if (!threads)
        lb_give_up(&error);
    lb_keeper_watch(&keeper, &control, EPOLLIN);
    lb_keeper_follow(&keeper, threads, lead);
}
