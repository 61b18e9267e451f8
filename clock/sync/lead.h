/* The lead of a spread cluster, as a worker's timekeeper sees it (protocol.h). It stands in for the
 * links, TCP's timers and the recorder, which are all on the lead. */
#pragma once

#include "clock/keeper/threads.h"

typedef struct lb_lead lb_lead;

lb_lead *lb_lead_new(lb_keeper *keeper);
lb_threads_io lb_lead_threads_io(lb_lead *lead);

/* Takes over the TAP of one of this machine's hosts. */
void lb_lead_attach(lb_lead *lead, uint32_t directed_link, int tap);

/* Takes over the socket to the lead, the TAP for the head node, and the listening socket that
 * stands for the controller's. `folder` is the state folder. */
bool lb_lead_join(lb_lead *lead, const int fds[3], const char *folder, lb_error *error);

/* Whether a round has been asked for since the last call. */
bool lb_lead_takes_round(lb_lead *lead);

/* Tells the lead that this machine has settled, unless it knows all of that. */
void lb_lead_settle(lb_lead *lead, const lb_threads *threads);
