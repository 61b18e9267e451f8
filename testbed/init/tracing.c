#include "testbed/init/tracing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/printable.h"
#include "testbed/init/timekeeper.h"

/* /tmp and the state folder are often kept in memory. */
#define DEFAULT_FOLDER "/var/tmp"

int lb_tracing_make_spool(lb_user owner, lb_error *error)
{
    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen && *chosen ? chosen : DEFAULT_FOLDER;
    lb_path path = lb_path_of("%s/lambdabed-spool-XXXXXX", folder);
    if (!lb_user_borrow(owner, error))
        return -1;
    int fd = mkostemp(path.text, O_CLOEXEC);
    if (fd >= 0)
        unlink(path.text);
    else
        lb_fail(error,
                "cannot record a trace in %s: %s; start the cluster with TMPDIR set to a folder on "
                "a disk",
                LB_SHOWN_PATH(folder), strerror(errno));
    lb_user_return();
    return fd;
}

/* Tells the timekeeper which spool to use, if any. */
static bool hand_over(const lb_init_state *state, lb_error *error)
{
    return lb_timekeeper_ask(state->timekeeper, (lb_keeper_request){.operation = LB_KEEPER_TRACE},
                             &state->spool, state->spool >= 0, &(lb_keeper_status){0}, error);
}

bool lb_tracing_begin(lb_init_state *state, lb_error *error)
{
    return state->spool >= 0 ||
           ((state->spool = lb_tracing_make_spool(state->spec->owner, error)) >= 0 &&
            hand_over(state, error));
}

void lb_tracing_end_if_unwanted(lb_init_state *state)
{
    if (state->spool < 0 || state->spec->trace)
        return;
    const lb_init_client *client = NULL;
    LIST_FOREACH (client, &state->clients, entry)
        if (client->traces)
            return;
    lb_close(&state->spool);
    hand_over(state, &(lb_error){0});
}
