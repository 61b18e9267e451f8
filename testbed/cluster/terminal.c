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

static bool open_terminal(lb_terminal *relay)
{
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &relay->usual) < 0 ||
        openpty(&relay->near, &relay->far, NULL, &relay->usual, NULL) < 0)
        return false;
    struct termios raw = relay->usual;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    return true;
}

static bool open_pipe(lb_terminal *relay)
{
    int ends[2];
    if (pipe(ends) < 0)
        return false;
    relay->far = ends[0];
    relay->near = ends[1];
    return true;
}

lb_terminal lb_terminal_open(lb_terminal_kind wanted)
{
    lb_terminal relay = {.near = -1, .far = -1};
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    bool possible = wanted == LB_TERMINAL_ANY ||
                    (wanted == LB_TERMINAL_JOB ? foreground >= 0 : foreground == getpgrp());
    if (wanted == LB_TERMINAL_NOTHING || !possible ||
        !(wanted == LB_TERMINAL_PTY ? open_terminal(&relay) : open_pipe(&relay)))
        return relay;
    relay.kind = wanted;
    relay.reading = true;
    fcntl(relay.near, F_SETFL, O_NONBLOCK);
    fcntl(relay.near, F_SETFD, FD_CLOEXEC);
    fcntl(relay.far, F_SETFD, FD_CLOEXEC);
    lb_terminal_resize(&relay);
    return relay;
}

int lb_terminal_substitute(const lb_terminal *relay, int fd)
{
    bool replaced = relay->kind == LB_TERMINAL_PTY
                        ? fd <= STDERR_FILENO && isatty(fd)
                        : relay->kind != LB_TERMINAL_NOTHING && fd == STDIN_FILENO;
    return replaced ? relay->far : fd;
}

bool lb_terminal_is_in_background(const lb_terminal *relay)
{
    if (relay->kind != LB_TERMINAL_JOB && relay->kind != LB_TERMINAL_ANY)
        return false;
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground >= 0 && foreground != getpgrp();
}

void lb_terminal_watch(const lb_terminal *relay, struct pollfd *watched)
{
    bool reads = relay->reading && !relay->typed_size && !lb_terminal_is_in_background(relay);
    watched[0] = (struct pollfd){.fd = reads ? STDIN_FILENO : -1, .events = POLLIN};
    watched[1] = (struct pollfd){.fd = relay->near, .events = relay->typed_size ? POLLOUT : 0};
    if (relay->kind == LB_TERMINAL_PTY)
        watched[1].events |= POLLIN;
}

static bool show_output(const lb_terminal *relay)
{
    char output[OUTPUT_SIZE];
    ssize_t size = read(relay->near, output, sizeof output);
    return size > 0 && lb_write_all(STDOUT_FILENO, output, (size_t)size);
}

static void take_input(lb_terminal *relay)
{
    ssize_t size = read(STDIN_FILENO, relay->typed, sizeof relay->typed);
    relay->reading = size > 0;
    if (size > 0)
        relay->typed_size = (size_t)size;
    else if (relay->kind != LB_TERMINAL_PTY)
        lb_close(&relay->near);
}

static void give_input(lb_terminal *relay)
{
    ssize_t size = write(relay->near, relay->typed, relay->typed_size);
    if (size <= 0)
        return;
    relay->typed_size -= (size_t)size;
    memmove(relay->typed, relay->typed + size, relay->typed_size);
}

/* We hold the far end too, so the near one never hangs up. */
void lb_terminal_move(lb_terminal *relay, const struct pollfd *watched)
{
    if (watched[0].revents)
        take_input(relay);
    if (watched[1].revents & POLLOUT)
        give_input(relay);
    if (watched[1].revents & POLLIN)
        show_output(relay);
}

void lb_terminal_resize(const lb_terminal *relay)
{
    struct winsize size;
    if (relay->kind == LB_TERMINAL_PTY && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(relay->near, TIOCSWINSZ, &size);
}

void lb_terminal_close(lb_terminal *relay)
{
    if (relay->kind == LB_TERMINAL_PTY) {
        for (int reads = 0; reads < LAST_READS && show_output(relay);)
            reads++;
        tcsetattr(STDIN_FILENO, TCSADRAIN, &relay->usual);
    }
    lb_close(&relay->near);
    lb_close(&relay->far);
    *relay = (lb_terminal){.near = -1, .far = -1};
}
