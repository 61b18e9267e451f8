#include "controller/json_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

/* There is no fsync: the file must outlive a process, and no cluster outlives its machine. */
bool lb_state_replace(const char *path, json_t *content, const char *what, lb_error *error)
{
    char *draft = lb_format("%s.new", path);
    bool saved = json_dump_file(content, draft, JSON_COMPACT) == 0 && rename(draft, path) == 0;
    if (!saved) {
        lb_fail(error, "cannot save %s in %s: %s", what, path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    json_decref(content);
    return saved;
}
