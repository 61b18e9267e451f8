#include "testbed/compare/run_folder.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "testbed/report/output_file.h"

#define KEPT_OUTPUT "output.txt"
#define KEPT_ERRORS "errors.txt"
#define RUNS "%s.runs"
#define RUN RUNS "/%03zu"

lb_path lb_run_folders_path(const char *stem)
{
    return lb_path_of(RUNS, stem);
}

lb_path lb_run_folder_draft(lb_run_folder folder)
{
    return lb_path_of(RUN "-unfinished", folder.stem, folder.number + 1);
}

char *lb_run_folder_name(lb_run_folder folder, const char *file)
{
    return lb_format(RUN "/%s", basename(folder.stem), folder.number + 1, file);
}

static bool cannot_make(const char *path, lb_error *error)
{
    return lb_fail(error, "cannot make the folder %s: %s; give another --output",
                   LB_SHOWN_PATH(path), strerror(errno));
}

static bool has_finished_runs(const char *path)
{
    lb_strv names = lb_folder_list(path);
    bool found = false;
    for (size_t i = 0; i < names.count; i++)
        found |= fnmatch("+([0-9])", names.items[i], FNM_EXTMATCH) == 0;
    lb_strv_clear(&names);
    return found;
}

static bool move_aside(const char *path, lb_error *error)
{
    lb_path aside;
    unsigned number = 0;
    do
        aside = lb_path_of("%s.%u", path, ++number);
    while (lstat(aside.text, &(struct stat){0}) == 0);
    if (rename(path, aside.text) < 0)
        return cannot_make(aside.text, error);
    lb_log("the runs of an earlier comparison are now in %s", LB_SHOWN_PATH(aside.text));
    return true;
}

bool lb_run_folders_set_aside(const char *stem, lb_user user, lb_error *error)
{
    lb_path all = lb_run_folders_path(stem);
    bool clear = lb_user_borrow(user, error) &&
                 (!has_finished_runs(all.text) || move_aside(all.text, error));
    lb_user_return();
    return clear;
}

bool lb_run_folder_begin(lb_run_folder folder, lb_error *error)
{
    lb_path all = lb_run_folders_path(folder.stem);
    lb_path draft = lb_run_folder_draft(folder);
    lb_run_folder_discard(folder);
    bool made = lb_user_borrow(folder.user, error) &&
                (mkdir(all.text, 0777) == 0 || errno == EEXIST || cannot_make(all.text, error)) &&
                (mkdir(draft.text, 0777) == 0 || cannot_make(draft.text, error));
    lb_user_return();
    return made;
}

static bool save_text(const char *folder, const char *name, const char *text, lb_error *error)
{
    return !text || !*text ||
           lb_file_write(lb_path_of("%s/%s", folder, name).text, text, strlen(text), error);
}

bool lb_run_folder_fill(lb_run_folder folder, const lb_child_result *child, const char *report,
                        lb_error *error)
{
    lb_path draft = lb_run_folder_draft(folder);
    lb_path path = lb_path_of("%s/" LB_KEPT_REPORT, draft.text);
    bool saved = lb_user_borrow(folder.user, error) &&
                 (!report || lb_output_save(LB_OUTPUT_REPORT, path.text, report, error)) &&
                 save_text(draft.text, KEPT_OUTPUT, child->output, error) &&
                 save_text(draft.text, KEPT_ERRORS, child->errors, error);
    lb_user_return();
    return saved;
}

static bool read_text(const char *folder, const char *name, char **text, lb_error *error)
{
    lb_path path = lb_path_of("%s/%s", folder, name);
    return (access(path.text, F_OK) < 0 && errno == ENOENT) ||
           (*text = lb_file_text(path.text, error));
}

bool lb_run_folder_read(lb_run_folder folder, lb_child_result *child, char **report,
                        lb_error *error)
{
    lb_path draft = lb_run_folder_draft(folder);
    bool read = lb_user_borrow(folder.user, error) &&
                read_text(draft.text, LB_KEPT_REPORT, report, error) &&
                read_text(draft.text, KEPT_OUTPUT, &child->output, error) &&
                read_text(draft.text, KEPT_ERRORS, &child->errors, error);
    lb_user_return();
    child->output = child->output ? child->output : lb_strdup("");
    return read;
}

bool lb_run_folder_adopt(lb_run_folder folder, const char *path, lb_error *error)
{
    lb_path draft = lb_run_folder_draft(folder);
    lb_run_folder_discard(folder);
    bool moved = lb_user_borrow(folder.user, error) &&
                 (rename(path, draft.text) == 0 || cannot_make(draft.text, error));
    lb_user_return();
    return moved;
}

bool lb_run_folder_finish(lb_run_folder folder, lb_error *error)
{
    lb_path path = lb_path_of(RUN, folder.stem, folder.number + 1);
    bool moved = lb_user_borrow(folder.user, error);
    if (moved) {
        lb_folder_remove(path.text);
        moved = rename(lb_run_folder_draft(folder).text, path.text) == 0 ||
                cannot_make(path.text, error);
    }
    lb_user_return();
    return moved;
}

void lb_run_folder_discard(lb_run_folder folder)
{
    if (lb_user_borrow(folder.user, &(lb_error){0}))
        lb_folder_remove(lb_run_folder_draft(folder).text);
    lb_user_return();
}
