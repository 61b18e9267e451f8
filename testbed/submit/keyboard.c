#include "testbed/submit/keyboard.h"

#include <unistd.h>

static void take(lb_terminal *terminal)
{
    struct termios keys = terminal->saved_modes;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO | IEXTEN);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &keys);
    terminal->reading = true;
    lb_terminal_resize(terminal);
}

lb_terminal lb_keyboard_open(void)
{
    lb_terminal terminal = lb_terminal_open(LB_TERMINAL_PTY);
    if (terminal.kind != LB_TERMINAL_PTY)
        return lb_terminal_open(LB_TERMINAL_JOB);
    take(&terminal);
    return terminal;
}

void lb_keyboard_release(lb_terminal *terminal)
{
    if (terminal->kind != LB_TERMINAL_PTY || !terminal->reading)
        return;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->saved_modes);
    terminal->reading = false;
}

bool lb_keyboard_resume(lb_terminal *terminal)
{
    if (terminal->kind != LB_TERMINAL_PTY || terminal->reading)
        return false;
    if (tcgetpgrp(STDIN_FILENO) == getpgrp())
        take(terminal);
    return !terminal->reading;
}

void lb_keyboard_close(lb_terminal *terminal)
{
    if (terminal->kind == LB_TERMINAL_PTY && !terminal->reading)
        tcgetattr(STDIN_FILENO, &terminal->saved_modes);
    lb_terminal_close(terminal);
}
