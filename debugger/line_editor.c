#include "debugger/line_editor.h"

#include <errno.h>
#include <fcntl.h>
#include <histedit.h>
#include <locale.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <wchar.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "debugger/commands.h"
#include "debugger/gdb_events.h"
#include "debugger/waiting.h"

#define HISTORY_FILE ".lambdabed_history"
#define HISTORY_SIZE 1000

struct lb_line_editor {
    EditLine *edit;
    History *history;
    lb_path file; /* empty if the history is not kept */
    lb_debugger *session;
    lb_lines *input;

    /* Of the line that is being read. */
    const char *prompt;
    bool ok, interrupted;
    lb_error *error;
};

static lb_line_editor *editor_of(EditLine *edit)
{
    lb_line_editor *editor = NULL;
    el_get(edit, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *prompt_of(EditLine *edit)
{
    return editor_of(edit)->prompt;
}

/* Bytes that are not UTF-8 are dropped. */
static int read_key(EditLine *edit, wchar_t *key)
{
    lb_line_editor *self = editor_of(edit);
    lb_lines *input = self->input;
    for (mbstate_t state = {0}; self->ok && !self->interrupted;) {
        if (input->size > 0) {
            size_t result = mbrtowc(key, input->text, 1, &state);
            memmove(input->text, input->text + 1, --input->size);
            if (result <= 1)
                return 1;
            if (result == (size_t)-1)
                state = (mbstate_t){0};
        } else if (input->ended || !lb_debugger_is_alive(self->session)) {
            self->interrupted = true;
        } else {
            self->ok =
                lb_debugger_wait(self->session, input, LB_NEVER, &self->interrupted, self->error);
        }
    }
    return 0;
}

/* Completes a command's name as far as it is certain, and otherwise lists the choices. */
static unsigned char complete(EditLine *edit, int key)
{
    (void)key;
    const LineInfo *line = el_line(edit);
    char *before = lb_format("%.*s", (int)(line->cursor - line->buffer), line->buffer);
    const char *word = before + strspn(before, " ");
    if (*word == '[' && strchr(word, ']'))
        word = strchr(word, ']') + 1;
    word += strspn(word, " ");
    size_t typed = strlen(word);
    lb_strv names = lb_commands_beginning(word);
    char *rest = lb_format("%s ", names.count ? names.items[0] + typed : "");
    for (size_t i = 1; i < names.count; i++) {
        size_t same = 0;
        while (rest[same] && rest[same] == names.items[i][typed + same])
            same++;
        rest[same] = '\0';
    }
    unsigned char outcome = names.count == 0 ? CC_ERROR : *rest ? CC_REFRESH : CC_REDISPLAY;
    if (outcome == CC_REFRESH)
        el_insertstr(edit, rest);
    for (size_t i = 0; outcome == CC_REDISPLAY && i < names.count; i++)
        printf("%s%s%s", i ? "  " : "\n", names.items[i], i + 1 < names.count ? "" : "\n");
    lb_strv_clear(&names);
    free(rest);
    free(before);
    return outcome;
}

static History *load_history(const char *file)
{
    History *list = history_init();
    history(list, &(HistEvent){0}, H_SETSIZE, HISTORY_SIZE);
    history(list, &(HistEvent){0}, H_SETUNIQUE, true);
    history(list, &(HistEvent){0}, H_LOAD, file);
    return list;
}

/* The file is read anew under a lock, so that sessions side by side keep each other's commands. */
static bool add_to_file(const char *path, const char *line)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    struct stat status;
    if (!file)
        return false;
    bool ok = flock(fd, LOCK_EX) == 0 && fstat(fd, &status) == 0;
    if (ok && S_ISREG(status.st_mode)) { /* A link to /dev/null keeps no history. */
        History *list = load_history(path);
        history(list, &(HistEvent){0}, H_ENTER, line);
        ok = fchmod(fd, S_IRUSR | S_IWUSR) == 0 &&
             history(list, &(HistEvent){0}, H_SAVE_FP, file) >= 0 && fflush(file) == 0 &&
             ftruncate(fd, ftell(file)) == 0;
        history_end(list);
    }
    return fclose(file) == 0 && ok;
}

static void remember(lb_line_editor *self, const char *line)
{
    history(self->history, &(HistEvent){0}, H_ENTER, line);
    if (!*self->file.text || add_to_file(self->file.text, line))
        return;
    lb_log("the history lasts only for this session: cannot write %s: %s",
           LB_SHOWN_PATH(self->file.text), strerror(errno));
    *self->file.text = '\0';
}

lb_line_editor *lb_line_editor_open(lb_debugger *session, lb_lines *input)
{
    static const char *const keys[][2] = {{"^I", "complete"},
                                          {"^R", "em-inc-search-prev"},
                                          {"^W", "ed-delete-prev-word"},
                                          {"\\e[3~", "ed-delete-next-char"}};
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    lb_line_editor *self = lb_calloc(1, sizeof *self);
    self->session = session;
    self->input = input;
    if (getenv("HOME"))
        self->file = lb_path_of("%s/" HISTORY_FILE, getenv("HOME"));
    self->history = load_history(self->file.text);
    self->edit = el_init("lambdabed", stdin, stdout, stderr);
    el_set(self->edit, EL_CLIENTDATA, self);
    el_set(self->edit, EL_EDITOR, "emacs");
    el_set(self->edit, EL_PROMPT, prompt_of);
    el_set(self->edit, EL_GETCFN, read_key);
    el_set(self->edit, EL_HIST, history, self->history);
    el_set(self->edit, EL_ADDFN, "complete", "Complete a command's name", complete);
    for (size_t i = 0; i < LB_COUNT(keys); i++)
        el_set(self->edit, EL_BIND, keys[i][0], keys[i][1], NULL);
    el_source(self->edit, NULL);
    return self;
}

void lb_line_editor_close(lb_line_editor *editor)
{
    if (!editor)
        return;
    el_end(editor->edit);
    history_end(editor->history);
    free(editor);
}

bool lb_line_editor_read(lb_line_editor *editor, const char *prompt, char **line, lb_error *error)
{
    editor->prompt = prompt;
    editor->ok = true;
    editor->interrupted = false;
    editor->error = error;
    el_resize(editor->edit);
    /* libedit would show the prompt first, and the terminal swallow a Ctrl-D that comes at once. */
    el_set(editor->edit, EL_PREP_TERM, 1);
    const char *typed = el_gets(editor->edit, &(int){0});
    bool is_cut_short = editor->interrupted || !editor->ok;
    editor->input->ended |= !typed && !is_cut_short;
    *line = typed && !is_cut_short ? lb_format("%.*s", (int)strcspn(typed, "\n"), typed) : NULL;
    if (*line && (*line)[strspn(*line, " \t")])
        remember(editor, *line);
    return editor->ok;
}
