/* Programs that the dilation library cannot get into. */
#pragma once

#include "runtime/dilation/page.h"

/* Notes it on the page if the program, looked up on PATH where it has no slash, is linked
 * statically or is about to be started without the library. Allocates nothing, so it serves after a
 * vfork. */
void lb_escape_check(lb_page *page, const char *program, char *const *environment);
