#include "testbed/cluster/terminal.h"

#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/files.h"

enum {
    OUTPUT_SIZE = 4096,
    LAST_READS = 64, /* more than a terminal holds; a background process may write for ever */
};

static bool open_terminal(lb_terminal *terminal)
{
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal->saved_modes) < 0 ||
        openpty(&terminal->own_end, &terminal->command_end, NULL, &terminal->saved_modes, NULL) < 0)
        return false;
    struct termios raw = terminal->saved_modes;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    return true;
}

static bool open_pipe(lb_terminal *terminal)
{
    int ends[2];
    if (pipe(ends) < 0)
        return false;
    terminal->command_end = ends[0];
    terminal->own_end = ends[1];
    return true;
}

lb_terminal lb_terminal_open(lb_terminal_kind wanted)
{
    lb_terminal terminal = {.own_end = -1, .command_end = -1};
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    bool possible = wanted == LB_TERMINAL_ANY ||
                    (wanted == LB_TERMINAL_JOB ? foreground >= 0 : foreground == getpgrp());
    if (wanted == LB_TERMINAL_NOTHING || !possible ||
        !(wanted == LB_TERMINAL_PTY ? open_terminal(&terminal) : open_pipe(&terminal)))
        return terminal;
    terminal.kind = wanted;
    terminal.reading = true;
    fcntl(terminal.own_end, F_SETFL, O_NONBLOCK);
    fcntl(terminal.own_end, F_SETFD, FD_CLOEXEC);
    fcntl(terminal.command_end, F_SETFD, FD_CLOEXEC);
    lb_terminal_resize(&terminal);
    return terminal;
}

int lb_terminal_substitute(const lb_terminal *terminal, int fd)
{
    bool replaced = terminal->kind == LB_TERMINAL_PTY
                        ? fd <= STDERR_FILENO && isatty(fd)
                        : terminal->kind != LB_TERMINAL_NOTHING && fd == STDIN_FILENO;
    return replaced ? terminal->command_end : fd;
}

bool lb_terminal_is_in_background(const lb_terminal *terminal)
{
    if (terminal->kind != LB_TERMINAL_JOB && terminal->kind != LB_TERMINAL_ANY)
        return false;
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground >= 0 && foreground != getpgrp();
}

void lb_terminal_watch(const lb_terminal *terminal, struct pollfd *watched)
{
    bool reads =
        terminal->reading && !terminal->typed_size && !lb_terminal_is_in_background(terminal);
    watched[0] = (struct pollfd){.fd = reads ? STDIN_FILENO : -1, .events = POLLIN};
    watched[1] =
        (struct pollfd){.fd = terminal->own_end, .events = terminal->typed_size ? POLLOUT : 0};
    if (terminal->kind == LB_TERMINAL_PTY)
        watched[1].events |= POLLIN;
}

static bool show_output(const lb_terminal *terminal)
{
    char output[OUTPUT_SIZE];
    ssize_t size = read(terminal->own_end, output, sizeof output);
    return size > 0 && lb_write_all(STDOUT_FILENO, output, (size_t)size);
}

static void take_input(lb_terminal *terminal)
{
    ssize_t size = read(STDIN_FILENO, terminal->typed, sizeof terminal->typed);
    terminal->reading = size > 0;
    if (size > 0)
        terminal->typed_size = (size_t)size;
    else if (terminal->kind != LB_TERMINAL_PTY)
        lb_close(&terminal->own_end);
}

static void give_input(lb_terminal *terminal)
{
    ssize_t size = write(terminal->own_end, terminal->typed, terminal->typed_size);
    if (size <= 0)
        return;
    terminal->typed_size -= (size_t)size;
    memmove(terminal->typed, terminal->typed + size, terminal->typed_size);
}

/* We hold the command's end too, so our own end never hangs up. */
void lb_terminal_move(lb_terminal *terminal, const struct pollfd *watched)
{
    if (watched[0].revents)
        take_input(terminal);
    if (watched[1].revents & POLLOUT)
        give_input(terminal);
    if (watched[1].revents & POLLIN)
        show_output(terminal);
}

void lb_terminal_resize(const lb_terminal *terminal)
{
    struct winsize size;
    if (terminal->kind == LB_TERMINAL_PTY && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(terminal->own_end, TIOCSWINSZ, &size);
}

void lb_terminal_close(lb_terminal *terminal)
{
    if (terminal->kind == LB_TERMINAL_PTY) {
        for (int reads = 0; reads < LAST_READS && show_output(terminal);)
            reads++;
        tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->saved_modes);
    }
    lb_close(&terminal->own_end);
    lb_close(&terminal->command_end);
    *terminal = (lb_terminal){.own_end = -1, .command_end = -1};
}
