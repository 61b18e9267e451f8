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

static bool open_terminal(lb_relay *relay)
{
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &relay->usual) < 0 ||
        openpty(&relay->near, &relay->far, NULL, &relay->usual, NULL) < 0)
        return false;
    struct termios raw = relay->usual;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    return true;
}

static bool open_pipe(lb_relay *relay)
{
    int ends[2];
    if (pipe(ends) < 0)
        return false;
    relay->far = ends[0];
    relay->near = ends[1];
    return true;
}

lb_relay lb_relay_open(lb_relay_kind wanted)
{
    lb_relay relay = {.near = -1, .far = -1};
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    bool possible = wanted == LB_RELAY_ANY ||
                    (wanted == LB_RELAY_JOB ? foreground >= 0 : foreground == getpgrp());
    if (wanted == LB_RELAY_NOTHING || !possible ||
        !(wanted == LB_RELAY_TERMINAL ? open_terminal(&relay) : open_pipe(&relay)))
        return relay;
    relay.kind = wanted;
    relay.reading = true;
    fcntl(relay.near, F_SETFL, O_NONBLOCK);
    fcntl(relay.near, F_SETFD, FD_CLOEXEC);
    fcntl(relay.far, F_SETFD, FD_CLOEXEC);
    lb_relay_resize(&relay);
    return relay;
}

int lb_relay_substitute(const lb_relay *relay, int fd)
{
    bool replaced = relay->kind == LB_RELAY_TERMINAL
                        ? fd <= STDERR_FILENO && isatty(fd)
                        : relay->kind != LB_RELAY_NOTHING && fd == STDIN_FILENO;
    return replaced ? relay->far : fd;
}

bool lb_relay_is_in_background(const lb_relay *relay)
{
    if (relay->kind != LB_RELAY_JOB && relay->kind != LB_RELAY_ANY)
        return false;
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground >= 0 && foreground != getpgrp();
}

void lb_relay_watch(const lb_relay *relay, struct pollfd *watched)
{
    bool reads = relay->reading && !relay->typed_size && !lb_relay_is_in_background(relay);
    watched[0] = (struct pollfd){.fd = reads ? STDIN_FILENO : -1, .events = POLLIN};
    watched[1] = (struct pollfd){.fd = relay->near, .events = relay->typed_size ? POLLOUT : 0};
    if (relay->kind == LB_RELAY_TERMINAL)
        watched[1].events |= POLLIN;
}

static bool show_output(const lb_relay *relay)
{
    char output[OUTPUT_SIZE];
    ssize_t size = read(relay->near, output, sizeof output);
    return size > 0 && lb_write_all(STDOUT_FILENO, output, (size_t)size);
}

static void take_input(lb_relay *relay)
{
    ssize_t size = read(STDIN_FILENO, relay->typed, sizeof relay->typed);
    relay->reading = size > 0;
    if (size > 0)
        relay->typed_size = (size_t)size;
    else if (relay->kind != LB_RELAY_TERMINAL)
        lb_close(&relay->near);
}

static void give_input(lb_relay *relay)
{
    ssize_t size = write(relay->near, relay->typed, relay->typed_size);
    if (size <= 0)
        return;
    relay->typed_size -= (size_t)size;
    memmove(relay->typed, relay->typed + size, relay->typed_size);
}

/* We hold the far end too, so the near one never hangs up. */
void lb_relay_move(lb_relay *relay, const struct pollfd *watched)
{
    if (watched[0].revents)
        take_input(relay);
    if (watched[1].revents & POLLOUT)
        give_input(relay);
    if (watched[1].revents & POLLIN)
        show_output(relay);
}

void lb_relay_resize(const lb_relay *relay)
{
    struct winsize size;
    if (relay->kind == LB_RELAY_TERMINAL && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(relay->near, TIOCSWINSZ, &size);
}

void lb_relay_close(lb_relay *relay)
{
    if (relay->kind == LB_RELAY_TERMINAL) {
        for (int reads = 0; reads < LAST_READS && show_output(relay);)
            reads++;
        tcsetattr(STDIN_FILENO, TCSADRAIN, &relay->usual);
    }
    lb_close(&relay->near);
    lb_close(&relay->far);
    *relay = (lb_relay){.near = -1, .far = -1};
}
