/* Runs Slurm's own commands, which unlike its library fit whichever version a site has. */
#pragma once

#include "common/strv.h"

/* Returns what the command printed, which the caller frees. If it fails, the result is NULL and the
 * error quotes it. No word passes a shell, and a Ctrl-C at the terminal does not reach it. */
char *lb_slurm_call(char *const *argv, lb_error *error);

/* Notes the variables by which those commands find the site's configuration. Later calls then work
 * also if the variables have been removed from this process. */
void lb_slurm_remember_site(void);

/* The number after a key such as "MaxArraySize", in what scontrol shows; or else the fallback. */
long lb_slurm_number(const char *text, const char *key, long fallback);

/* The number in one of Slurm's variables, or 0. */
long lb_slurm_variable(const char *name);
