/* The launcher of MPICH: Hydra's mpiexec, and a proxy on each host.
 *
 * mpirun's command line, in Open MPI's words or in Hydra's, is read into an lb_mpich_line. Its
 * ranks are placed by the cluster's rules, and Hydra is given the result as a host file. Other
 * folders reach all this only through mpi-plugin/launch/launcher.h. */
#pragma once

#include "common/strv.h"
#include "mpi-plugin/launch/launcher.h"

#define LB_MPICH_MAX_RANKS 65535 /* Its tags have 16 bits for a rank. */

extern const lb_guest_launcher lb_mpich_launcher;

/* One of the programs that colons divide. */
typedef struct {
    uint32_t ranks;  /* 0 for as many as fit, until they are placed */
    lb_strv hosts;   /* the values of --host */
    char *host_file; /* or a rank file, or NULL */
    lb_strv words;   /* its options in Hydra's terms, and then its command */
} lb_mpich_program;

typedef enum {
    LB_MAP_AS_PLANNED,
    LB_MAP_BY_SLOT,
    LB_MAP_BY_NODE,
    LB_MAP_IN_SEQUENCE,
} lb_mapping;

typedef struct {
    bool is_hydras; /* A host has one rank at each mention, and the list begins again at its end. */
    lb_mapping mapping;
    uint32_t per_host; /* or 0 */
    bool oversubscribes;
    lb_strv options;   /* for the whole job, in Hydra's terms */
    lb_strv variables; /* NAME=VALUE, for Hydra itself */
    lb_mpich_program *programs;
    size_t program_count;
} lb_mpich_line;

/* command_line.c. `preloads` is added to each LD_PRELOAD that the line sets. No I/O. */
bool lb_mpich_line_parse(char *const *arguments, bool is_hydras, const char *preloads,
                         lb_mpich_line *line, lb_error *error);
void lb_mpich_line_clear(lb_mpich_line *line);

/* placement.c. `planned` has the host of each slot, and `local` is the name of this node. Sets each
 * program's number of ranks, and returns Hydra's host file, which the caller frees, or NULL. */
char *lb_mpich_place(lb_mpich_line *line, const lb_topology *topology, const uint32_t *planned,
                     const char *local, lb_error *error);

/* programs.c */
bool lb_mpich_is_named(char *const *arguments);
