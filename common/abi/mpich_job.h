/* What mpirun hands on to the ranks of an MPICH job, besides Hydra's own variables. */
#pragma once

#include <dlfcn.h>

/* It is preloaded behind the clock library. mpi-plugin/mpich/ is its source. */
#define LB_MPICH_LIBRARY "mpich.so"
#define LB_MPICH_SYMBOL "lb_mpich_own_job" /* by which it can be found */

/* The job's number, a colon, and the path of an empty file that its ranks may map and grow. */
#define LB_MPICH_JOB_VARIABLE "LAMBDABED_MPICH_JOB"

#define LB_HYDRA "mpiexec.hydra"
#define LB_HYDRA_PROXY "hydra_pmi_proxy"

/* The process's MPICH, or NULL. An interpreter may have loaded it privately. */
static inline void *lb_loaded_mpich(void)
{
    void *library = dlopen("libmpich.so.12", RTLD_LAZY | RTLD_NOLOAD);
    return library ? library : dlopen("libmpi.so.12", RTLD_LAZY | RTLD_NOLOAD);
}
