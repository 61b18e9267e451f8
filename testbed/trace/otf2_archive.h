/* Puts an OTF2 archive where the user asked for it. OUT.otf2 comes with a file OUT.def and a folder
 * OUT, so those must be free, or belong to an older archive. As with any output, that is replaced
 * only by a whole new one, and one that cannot be put in its place is rescued. */
#pragma once

#include "testbed/trace/annotations.h"

#define LB_OTF2_SUFFIX ".otf2"

/* Both take a path with that suffix, and need the user's rights. */
bool lb_otf2_check_path(const char *path, lb_error *error);
bool lb_otf2_save(const char *path, const lb_recording *recording,
                  const lb_annotations *annotations, lb_error *error);
