/* How a cluster sets up PMIx, as both the command and the component inside mpirun must know it.
 *
 * PMIx's folder of components, LB_PMIX_COMPONENTS, is the only place in which PRRTE looks whatever
 * its environment is. So in the cluster's mount namespace it also holds our components, and a link
 * by which they find the cluster. The machine's folder is not changed. */
#pragma once

#define LB_PMIX_CLUSTER_LINK "cluster" /* in that folder, to the state folder */

/* It names PMIx's own parameter files. */
#define LB_PMIX_FILES_VARIABLE "PMIX_MCA_mca_base_param_files"
