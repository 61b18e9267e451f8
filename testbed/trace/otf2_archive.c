#include "testbed/trace/otf2_archive.h"

#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/printable.h"
#include "testbed/trace/otf2.h"

static const char *const suffixes[] = {"", ".def", LB_OTF2_SUFFIX};

static lb_path stem_of(const char *path)
{
    return lb_path_of("%.*s", (int)(strlen(path) - strlen(LB_OTF2_SUFFIX)), path);
}

static bool exists(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0;
}

static int is_foreign(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    return place->level == 0 ? type != FTW_D
                             : type != FTW_F || fnmatch("+([0-9]).@(evt|def)", path + place->base,
                                                        FNM_EXTMATCH) != 0;
}

bool lb_otf2_check_path(const char *path, lb_error *error)
{
    lb_path stem = stem_of(path);
    lb_path definitions = lb_path_of("%s.def", stem.text);
    const char *slash = strrchr(stem.text, '/');
    if (!*(slash ? slash + 1 : stem.text))
        return lb_bad_input(error, "the trace '%s' has no name before its suffix; give it one",
                            LB_SHOWN_PATH(path));
    const char *obstacle = NULL;
    if (exists(stem.text) && (!exists(path) || nftw(stem.text, is_foreign, 1, FTW_PHYS) != 0))
        obstacle = stem.text;
    else if (exists(definitions.text) && !exists(path))
        obstacle = definitions.text;
    return !obstacle || lb_bad_input(error,
                                     "the trace '%s' would replace '%s', which is not only a part "
                                     "of an older trace; choose another name",
                                     LB_SHOWN_PATH(path), LB_SHOWN_PATH(obstacle));
}

/* `folder` is a template for mkdtemp. It is gone again after a failure. */
static bool write_in(lb_path *folder, const char *name, const lb_recording *recording,
                     const lb_annotations *annotations, lb_error *error)
{
    if (!mkdtemp(folder->text))
        return lb_fail(error, "%s", strerror(errno));
    bool written = lb_otf2_write(folder->text, name, recording, annotations, error);
    if (!written)
        lb_folder_remove(folder->text);
    return written;
}

static bool move_into_place(const char *folder, const char *name, const char *stem, lb_error *error)
{
    if (rename(stem, lb_path_of("%s/%s.old", folder, name).text) < 0 && errno != ENOENT)
        return lb_fail(error, "%s", strerror(errno));
    for (size_t i = 0; i < LB_COUNT(suffixes); i++)
        if (rename(lb_path_of("%s/%s%s", folder, name, suffixes[i]).text,
                   lb_path_of("%s%s", stem, suffixes[i]).text) < 0)
            return lb_fail(error, "%s", strerror(errno));
    return true;
}

bool lb_otf2_save(const char *path, const lb_recording *recording,
                  const lb_annotations *annotations, lb_error *error)
{
    lb_path stem = stem_of(path);
    lb_path copies[] = {stem, stem};
    const char *name = basename(copies[0].text);
    lb_path folder = lb_path_of("%s/.trace-XXXXXX", dirname(copies[1].text));
    if (lb_otf2_check_path(path, error) && write_in(&folder, name, recording, annotations, error)) {
        bool is_placed = move_into_place(folder.text, name, stem.text, error);
        lb_folder_remove(folder.text);
        if (is_placed)
            return true;
    }
    lb_fail(error, "cannot write the trace '%s': %s", LB_SHOWN_PATH(path), error->text);
    folder = lb_path_of("/tmp/lambdabed-trace-XXXXXX");
    return write_in(&folder, name, recording, annotations, &(lb_error){0})
               ? lb_fail(error, "%s; it is in %s instead", error->text, folder.text)
               : lb_fail(error, "%s; no copy could be left in /tmp either, so it is lost",
                         error->text);
}
