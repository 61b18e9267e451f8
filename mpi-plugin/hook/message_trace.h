/* Records a rank's sends and receives in a trace. Without one, these do nothing.
 *
 * A receive is recorded when the program learns that it is complete, which need not be in the order
 * in which MPI has matched the messages. So its record says how many it has overtaken, and the
 * reader can pair it with the right send. */
#pragma once

#include "ompi/communicator/communicator.h"
#include "ompi/request/request.h"

void lb_message_trace_send(ompi_communicator_t *comm, int to, int tag, size_t size);

/* After a blocking receive. */
void lb_message_trace_received(ompi_communicator_t *comm, const ompi_status_public_t *status);

/* After any other has been posted or started, or a probe has matched its message. */
void lb_message_trace_posted(ompi_request_t *request);

/* After a wait or a test has completed something. */
void lb_message_trace_waited(void);
