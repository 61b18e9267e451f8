/* PMIx's folder of components, LB_PMIX_COMPONENTS, as a cluster sees it. It is the only place in
 * which PRRTE looks whatever its environment is, so in the cluster's mount namespace it also holds
 * our components, and a link by which they find the cluster. The machine's folder is not changed.
 */
#pragma once

#define LB_PMIX_CLUSTER_LINK "cluster" /* to the state folder */
