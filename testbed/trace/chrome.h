/* Writes a trace in Chrome's Trace Event Format, which Perfetto opens. It is written as it is read,
 * one event to a line. docs/tracing.md says what the events are. */
#pragma once

#include <stdio.h>

#include "testbed/trace/annotations.h"

void lb_chrome_trace_print(FILE *out, const lb_recording *recording,
                           const lb_annotations *annotations);
