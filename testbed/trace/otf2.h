/* Writes a trace as an OTF2 archive, which Vampir and otf2-print open. It is written one location
 * at a time. docs/tracing.md says what the events are. */
#pragma once

#include "testbed/trace/annotations.h"

/* Makes NAME.otf2, NAME.def and NAME/ in a folder that has none of them. */
bool lb_otf2_write(const char *folder, const char *name, const lb_recording *recording,
                   const lb_annotations *annotations, lb_error *error);
